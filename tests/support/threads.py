"""Write a worked thread straight into the Forge, with no agent or repository."""

import sysconfig
from functools import cache
from pathlib import Path

from mobius.forge import events as e
from mobius.records import Usage

SEATS = (e.Seat(name="ann", spec="cmd:a"), e.Seat(name="bob", spec="cmd:b"))


class Story:
    def __init__(self, forge, ticket="t", goal="Make the importer handle quoted newlines", **plan):
        self.forge, self.ticket, self.files = forge, ticket, {}
        if forge.exists(ticket):
            return
        forge.create(ticket, "project")
        self.add(e.Goal(), e.USER, goal)
        self.add(e.Plan(seats=SEATS, **{"check": "pytest", "tree": "start"} | plan), e.MOBIUS)

    def add(self, event, author, body=""):
        with self.forge.edit(self.ticket) as thread:
            return thread.append(event, author, body).seq

    def claim(self):
        with self.forge.edit(self.ticket) as thread:
            seat, cycle = thread.state.executor.name, thread.state.cycle + 1
            return thread.state.lease or thread.append(e.Claim(seat=seat, cycle=cycle), seat).seq

    def cycle(self, report="Worked.", directive="Go on.", *, edits=None, diff="", fails=None, cost=None, **said):
        """One whole turn. `edits` gives versions by path, `fails` a failed check's output. Returns seqs by kind."""
        with self.forge.edit(self.ticket) as thread:
            state, seqs = thread.state, {"claim": self.claim()}
            seat, cycle = state.executor.name, state.cycle + 1

            def add(event, author, body):
                seqs[event.kind] = thread.append(event, author, body).seq

            facts = {"cycle": cycle, "initiator": state.initiator, "executor": seat, "usage": Usage(cost=cost)}
            add(e.Turn(status="continue", **facts, **said.get("turn", {})), seat, report)
            add(e.Directive(cycle=cycle), seat, directive)
            if "decision" in said:
                add(e.Decision(cycle=cycle), seat, said["decision"])
            if "finding" in said:
                add(e.Finding(finding=f"F{state.findings_raised + 1}", cycle=cycle), seat, said["finding"])
            changes = tuple(
                e.FileChange(path=path, added=1, removed=1, before=self.files.get(path, "v0"), after=version)
                for path, version in (edits or {}).items()
            )
            self.files |= edits or {}
            tree = f"{cycle:012}" if changes else state.tree
            add(
                e.Commit(cycle=cycle, commit=f"c{cycle}", tree=tree, files=len(changes), changes=changes),
                e.MOBIUS,
                diff,
            )
            if state.has_check:
                outcome = "failed" if fails else "passed"
                add(e.Check(cycle=cycle, tree=tree, outcome=outcome), e.MOBIUS, fails or "12 passed in 0.1s")
        return seqs

    def busy_cycle(self, random, size=1500, directive=None):
        """A turn of real code and real prose about it, which fails its check one time in three."""
        path = f"src/module{random.randrange(50)}.py"
        return self.cycle(
            f"Changed {path}:\n```python\n{code(random, size)}\n```",
            directive or f"Review {path}, and then see to this: {code(random, 200)}",
            edits={path: f"{random.getrandbits(40):x}"},
            diff="".join(f"+{line}\n" for line in code(random, size).splitlines()),
            fails=f"{code(random, 300)}\nFAILED tests/test_a.py::test_{random.randrange(99)}"
            * (random.random() < 1 / 3),
            **{"decision": f"Keep to this: {code(random, 150)}"} if random.random() < 0.2 else {},
        )


def code(random, size):
    start = random.randrange(len(_library()) - size)
    return _library()[start : start + size]


@cache
def _library():
    """Python's own source."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text(encoding="utf-8", errors="replace") for path in files)
