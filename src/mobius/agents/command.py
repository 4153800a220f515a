"""`cmd:COMMAND`: any program, run by the shell."""

import math
import time
from pathlib import Path

from mobius import process
from mobius.agents.base import Agent, AgentFailed, Answer, Question, Reply, Turn, environment
from mobius.agents.failures import DISK_FULL, rate_limited, require_exit, summary
from mobius.agents.handoff import required_handoff
from mobius.agents.reaper import reaped
from mobius.agents.replies import last_object, required_object
from mobius.records import Usage
from mobius.text import count_tokens, one_line, printable

RATE_LIMITED = 75  # EX_TEMPFAIL
CANNOT_RUN = (126, 127)
SHOWN_FOR = 0.02
"""Seconds. Lines that come faster can't be read, and showing each would hold up the turn."""


class Command(Agent):
    name = "cmd"
    reports_tokens = True

    def __init__(self, command: str) -> None:
        self._argv = ["/bin/sh", "-c", command]

    def take_turn(self, turn: Turn) -> Reply:
        shown_at = -math.inf

        def show(line: str) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > SHOWN_FOR and line.lstrip()[:1] not in '{}"`':
                shown_at = time.monotonic()
                turn.on_activity(printable(one_line(line)))

        told = {"MOBIUS_AGENT": turn.seat, "MOBIUS_TICKET": turn.ticket, "MOBIUS_CYCLE": str(turn.cycle)}
        # Only the reaper gets the lock. A server that renames itself wipes its mark, and would keep the lock for good.
        with reaped(turn.inherit) as mark:
            finished = process.run(
                self._argv,
                cwd=turn.folder,
                env={**turn.env, **told, **mark, "MOBIUS_ROLE": "turn"},
                stdin=turn.prompt,
                timeout=turn.timeout,
                cancelled=turn.cancelled,
                on_line=show,
            )
        usage = _usage(turn.prompt, finished)
        _require_success(turn.seat, finished, usage)
        return Reply(handoff=required_handoff(finished.stdout, turn.seat, usage), usage=usage)

    def answer(self, question: Question) -> Answer:
        name = question.name or self.name
        env = {**environment(), "MOBIUS_ROLE": question.role, "MOBIUS_AGENT": name}
        finished = process.run(self._argv, cwd=Path.cwd(), env=env, stdin=question.prompt, timeout=question.timeout)
        usage = _usage(question.prompt, finished)
        _require_success(name, finished, usage)
        data = required_object(finished.stdout, name, usage)
        answer = {key: value for key, value in data.items() if key not in ("cost", "tokens")}
        return Answer(data=answer, model=f"cmd:{name}", usage=usage)


def _require_success(name: str, finished: process.Finished, usage: Usage) -> None:
    require_exit(name, finished, usage)
    code, said = finished.exit_code, finished.stderr.strip() or finished.stdout
    if code == RATE_LIMITED:
        raise rate_limited(name, f"{finished.stdout}\n{finished.stderr}", usage)
    if code in CANNOT_RUN:
        fix = "Check the command. It runs in the workspace, so give a program outside the project by its full path."
        raise AgentFailed("unavailable", f"{name} can't be run: {summary(said)}", fix, usage=usage)
    if code and DISK_FULL.search(finished.stderr):
        raise AgentFailed("unavailable", f"{name} found the disk full.", "Free some space, then resume.", usage=usage)
    if code:
        ended = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
        raise AgentFailed("crash", f"{name} {ended}: {summary(said)}", "Run it by itself to see why.", usage=usage)


def _usage(prompt: str, finished: process.Finished) -> Usage:
    found = last_object(finished.stdout)
    cost, tokens = (_amount(found.data.get(key)) if found else None for key in ("cost", "tokens"))
    if tokens is not None:
        return Usage(cost=cost, tokens=math.ceil(tokens))
    if finished.exit_code in (RATE_LIMITED, *CANNOT_RUN):  # no model read the prompt
        return Usage(cost=cost, tokens=0)
    return Usage(cost=cost, tokens=count_tokens(prompt) + count_tokens(finished.stdout), estimated=True)


def _amount(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15 else None
