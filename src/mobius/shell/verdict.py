"""What the gate is told, and what it answers.

Named tuples and plain strings, because this loads on every tool call, and dataclasses and pathlib are slow to import.
"""

from typing import Literal, NamedTuple

Risk = Literal["low", "medium", "high", "irreversible"]
RISKS: tuple[Risk, ...] = ("low", "medium", "high", "irreversible")


class Place(NamedTuple):
    """Where an action would happen. Every path is absolute."""

    cwd: str
    home: str
    mobius_home: str
    workspace: str | None = None
    """A ticket's worktree. Ordinary work is fine there, even though it lies under `mobius_home`."""
    checkout: str | None = None
    """The user's own checkout. Off limits, with the shared stash, when it isn't the workspace."""
    protected: tuple[str, ...] = ()
    """Globs, relative to the workspace or repository, of files that only a person may change."""
    rule_folders: tuple[str, ...] | None = None
    """Folders of the user's rule packs. None means `mobius_home`/rules."""


class Assessment(NamedTuple):
    """The worst thing that an action would do."""

    risk: Risk
    reason: str
    alternative: str = ""
    """Advice in words. Each command that it puts in backticks passes the gate."""
    rule: str = ""
    category: str = ""
    forbidden: bool = False
    """Never for an agent, whatever the dial."""
    commands: tuple[tuple[str, ...], ...] = ()
    """Every simple command found, wrappers and what they wrap alike."""

    @property
    def interrupts(self) -> bool:
        return self.risk in ("high", "irreversible")

    @property
    def severity(self) -> tuple[bool, int]:
        return self.forbidden, RISKS.index(self.risk)
