"""GI and the rules of admission. Pure."""

import math
from collections.abc import Collection, Sequence
from statistics import pstdev
from typing import NamedTuple

from mobius.evidence.support import Doubt
from mobius.memory.records import Factors, Outcome, Query, Vote
from mobius.text import plural

REVIEW, ADMIT, CORE = 0.85, 0.93, 0.97
WEAK_FACTOR = 0.8
DOUBTED = 0.6

WEIGHTS = {
    "source_validity": 0.2,
    "model_agreement": 0.1,
    "coherence": 0.2,
    "bias_divergence": 0.1,
    "constitutional_compliance": 0.2,
    "citation_confirmability": 0.2,
}
HALF_LIFE_DAYS = 180
"""Of a web source's validity."""


class Decision(NamedTuple):
    status: Outcome
    reasons: tuple[str, ...]


def gi(factors: Factors) -> float:
    return round(math.prod(math.pow(getattr(factors, name), weight) for name, weight in WEIGHTS.items()), 6)


def decayed(score: float, days: float) -> float:
    """The GI of an entry that cites the web, at that age."""
    return score * math.pow(0.5, max(days, 0) / HALF_LIFE_DAYS * WEIGHTS["source_validity"])


def validity(url: str) -> float:
    """The user chose every source, but what the web sends can change, and without TLS can be changed on the way."""
    return 0.95 if url.lower().startswith("https://") else 0.85 if url.lower().startswith("http://") else 1


def coherence(votes: Collection[Vote], doubts: Sequence[Doubt]) -> float:
    """One doubt leaves the answer to a person. Two reject it."""
    approvals = sum(vote.vote == "approve" for vote in votes) / len(votes)
    return round(approvals * DOUBTED ** len(doubts), 6)


def bias_divergence(votes: Collection[Vote]) -> float:
    return round(1 - pstdev(vote.score for vote in votes), 6)


def decide(query: Query, factors: Factors, votes: dict[str, Vote], passages: int, concerns: Sequence[str]) -> Decision:
    """`concerns` are whatever else is known against the answer. Any one of them prevents automatic admission."""
    score, sentinels = gi(factors), len({vote.model for vote in votes.values()})
    against = [*concerns, *(f"{name} dissents: {v.reason}" for name, v in votes.items() if v.vote == "reject")]
    if score > 0 and sentinels < 2:
        return Decision("unverified", ("No second model checked it. Add another with --agent.", *against))
    if score < REVIEW:
        return Decision("rejected", (*against, f"GI is {figure(score)}, under {REVIEW}."))
    if sentinels < query.sentinels_needed:
        against.append(f"{sentinels} sentinels voted, and {query.sentinels_needed} are needed.")
    if passages < query.citations_needed:
        against.append(f"It rests on {plural(passages, 'passage')}, and {query.citations_needed} are needed.")
    for name, value in factors:
        if value < WEAK_FACTOR:
            against.append(f"{name.replace('_', ' ').capitalize()} is {figure(value)}, under {WEAK_FACTOR}.")
    if score < ADMIT:
        against.append(f"GI is {figure(score)}, under {ADMIT}.")
    if against:
        return Decision("review", tuple(against))
    return Decision("verified", (f"{sentinels} sentinels approve, on {passages} passages, and GI is {figure(score)}.",))


def figure(score: float) -> str:
    """Rounded down, so that a score under a threshold never looks equal to it."""
    return f"{math.floor(round(score * 1000, 3)) / 1000:.3f}"
