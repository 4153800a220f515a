"""A member's vote, and the council's ruling."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from mobius.shell.verdict import Risk

Decision = Literal["allow", "ask", "deny"]

# Members without a model report what they found on this scale, and nothing finer.
CLEAR = 1.0
"""Looked, and found nothing against it."""
DOUBT = 0.6
"""Nothing forbids it, but the evidence for it is missing."""
OBJECTION = 0.0
"""Found a fault."""


class Concern(NamedTuple):
    """One fault in a turn, which becomes a finding."""

    rule: str
    text: str
    path: str = ""
    detail: str = ""
    """With `rule` and `path`, what makes it this fault and no other: a test's name, say."""

    @property
    def key(self) -> str:
        """The same for as long as the cause lasts. It holds no text, so a ticket's state may keep it."""
        from hashlib import sha256

        subject = f"{self.path}\0{self.detail}".encode(errors="replace")
        return f"{self.rule}:{sha256(subject).hexdigest()[:10]}"


class Vote(NamedTuple):
    score: float | None
    """From 0 to 1. None abstains."""
    reason: str
    alternative: str = ""
    veto: bool = False
    concerns: tuple[Concern, ...] = ()

    # The council fills in the rest.
    member: str = ""
    weight: float = 0
    crashed: bool = False
    escalated: tuple[str, ...] = ()
    """Those through whom the member's objection went up, ending with ZEUS or the user."""
    cost: float | None = None
    tokens: int | None = None
    """What the member's model spent, if it has one."""

    def as_json(self) -> dict[str, Any]:
        return {
            "member": self.member,
            "score": self.score,
            "weight": self.weight,
            "reason": self.reason,
            "abstained": self.score is None and not self.crashed,
            "veto": self.veto,
            "crashed": self.crashed,
            "escalated": self.escalated,
        }


def abstain(reason: str) -> Vote:
    return Vote(None, reason)


def object_to(concerns: Sequence[Concern]) -> Vote:
    more = f" And {len(concerns) - 3} more." if len(concerns) > 3 else ""
    return Vote(OBJECTION, " ".join(concern.text for concern in concerns[:3]) + more, concerns=tuple(concerns))


class Ruling(NamedTuple):
    decision: Decision
    risk: Risk
    reason: str
    alternative: str = ""
    votes: tuple[Vote, ...] = ()
    consensus: float | None = None
    approved: bool = False
    zeus: str = ""
    """ZEUS's ruling, where one was called for."""
    reflection: str = ""
    """AUREA's, on an irreversible action."""
    rule: str = ""
    """The rule that set the risk of a command or an edit."""

    @property
    def message(self) -> str:
        """For whoever is stopped."""
        return f"{self.reason} {self.alternative}".strip()

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"votes": [vote.as_json() for vote in self.votes]}
