"""What a member is asked to judge, with every fact that it may use.

Named tuples, here and in all that the gate imports: it starts on every tool call, and other records are slow to load.
"""

from typing import TYPE_CHECKING, Literal, NamedTuple

from mobius.shell.verdict import Assessment, Risk

if TYPE_CHECKING:
    from mobius.council.review.facts import TurnFacts

Kind = Literal["command", "edit", "turn", "answer", "member"]
Argv = tuple[str, ...]


class Context(NamedTuple):
    """The ticket in which something is proposed. The defaults stand for no ticket."""

    goal: str = ""
    pins: tuple[str, ...] = ()
    dial: int = 2
    budget_used: float | None = None
    """The share of the tightest budget that is spent."""
    refused: tuple[str, ...] = ()
    """Commands that the gate or the user has lately refused on this ticket."""


class Quote(NamedTuple):
    source: str
    text: str


class Proposal(NamedTuple):
    kind: Kind
    text: str
    """The command, the path within the project, the turn's report, the answer, or the new member's name."""
    risk: Risk = "medium"
    context: Context = Context()

    assessment: Assessment | None = None
    """For a command or an edit: what it would lose."""
    risky: tuple[Argv, ...] = ()
    """The simple commands that make a line high-risk."""
    folder: str = ""
    """The top of the project or workspace."""

    turn: "TurnFacts | None" = None

    question: str = ""
    quotes: tuple[Quote, ...] = ()
    domain: str = ""

    failures: tuple[str, ...] = ()
    """For a new member: the admission cases that it failed."""

    @property
    def commands(self) -> tuple[Argv, ...]:
        return self.assessment.commands if self.assessment else ()

    @property
    def is_grave_action(self) -> bool:
        return self.assessment is not None and self.assessment.interrupts
