"""Agents that do as a test says."""

import shlex
import sys

from mobius import Agent, AgentFailed, Handoff, Job, Reply, Usage
from tests.support.repos import write

CHECK = "grep -q fixed app.txt"
FILES = {"app.txt": "broken\n"}
FIX = {"app.txt": "fixed\n"}


def says(status="continue", edit=None, cost=None, tokens=None, session=None, **handoff):
    """One scripted turn."""

    def step(turn):
        write(turn.folder, edit or {})
        fields = {"report": f"{turn.seat} in cycle {turn.cycle}", "directive": "over to you"} | handoff
        return Reply(handoff=Handoff(status=status, **fields), usage=Usage(cost=cost, tokens=tokens), session=session)

    return step


def fails(kind="crash", edit=None, **details):
    def step(turn):
        write(turn.folder, edit or {})
        raise AgentFailed(kind, f"scripted {kind}", "Scripted fix.", **details)

    return step


class Scripted(Agent):
    """Takes its steps in order, and then repeats the last."""

    reports_cost = reports_tokens = True

    def __init__(self, name, *steps):
        self.name, self.steps, self.turns = name, steps, []

    def take_turn(self, turn):
        self.turns.append(turn)
        return self.steps[min(len(self.turns), len(self.steps)) - 1](turn)


def job(*agents, **options):
    return Job(**{"goal": "Mend the app", "agents": agents, "check": CHECK, "ticket": "t"} | options)


def program(folder, name, source):
    """A `cmd:` SPEC for a few lines of Python, which see `cycle`, `prompt`, `Path` and `say(status, **more)`."""
    path = folder / f"{name}.py"
    path.write_text(
        "import json, os, sys, time\nfrom pathlib import Path\n"
        "cycle, prompt = int(os.environ['MOBIUS_CYCLE']), sys.stdin.read()\n"
        "def say(status, **more):\n"
        "    print(json.dumps({'status': status, 'report': f'report {cycle}', 'directive': 'go on'} | more))\n" + source
    )
    return f"{name}=cmd:{shlex.quote(sys.executable)} -S {shlex.quote(str(path))}"
