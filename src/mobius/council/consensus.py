"""From votes to a ruling: the weighted mean, what overrides it, and the table of risks."""

from collections.abc import Sequence

from mobius.council.votes import Decision, Ruling, Vote
from mobius.shell.verdict import Risk

NEEDS: dict[Risk, float] = {"low": 0.55, "medium": 0.70, "high": 0.85, "irreversible": 0.92}
BLOCKS_UNDER = 0.5
ASSENT = 0.70
"""ECHO needs this much, AUREA too for what is irreversible, and ZEUS rules on a mean below it."""
CONFLICT = 0.4
"""Scores further apart than this are a conflict."""
QUORUM = 3
USER = "user"


def mean(votes: Sequence[Vote]) -> float | None:
    """Over those who voted, with their weights renormalised."""
    cast = [(vote.weight, vote.score) for vote in votes if vote.score is not None]
    total = sum(weight for weight, _ in cast)
    return round(sum(weight * score for weight, score in cast) / total, 6) if total else None


def rule(votes: Sequence[Vote], risk: Risk, *, dial: int = 2, reflection: str = "") -> Ruling:
    """Advisers, whose weight is 0, are shown and decide nothing."""
    counted = [vote for vote in votes if vote.weight]
    cast = sorted((vote for vote in counted if vote.score is not None), key=lambda vote: vote.score or 0)
    consensus = mean(cast)
    if vetoer := next((vote for vote in counted if vote.veto), None):
        reason = f"{vetoer.member} vetoes: {vetoer.reason}"
        return Ruling("deny", risk, reason, vetoer.alternative, tuple(votes), consensus, reflection=reflection)

    obstacle = _objection(counted, cast) or _missing(cast, risk, reflection)
    reached = consensus is not None and consensus >= NEEDS[risk]
    approved, zeus = _zeus(cast, risk, consensus or 0, reached and not obstacle, blocked=bool(obstacle))
    tally = f"Consensus is {consensus or 0:.4g}, and {risk} risk needs {NEEDS[risk]:.2f}."
    if obstacle or approved != reached:
        reason = obstacle or zeus
    else:
        reason = tally if approved else f"{tally} {cast[0].member}: {cast[0].reason}"
    alternative = "" if approved else next((vote.alternative for vote in cast if vote.alternative), "")
    decision = _decision(risk, approved, dial)
    return Ruling(decision, risk, reason, alternative, tuple(votes), consensus, approved, zeus, reflection)


def _decision(risk: Risk, approved: bool, dial: int) -> Decision:
    automatic = risk in ("low", "medium") or (risk == "high" and dial == 3)
    return "allow" if approved and automatic else "ask"


def _objection(counted: Sequence[Vote], cast: Sequence[Vote]) -> str:
    """What one member can do alone. A mean would hide it: ATLAS at 0 still leaves 0.80."""
    for vote in counted:
        if vote.crashed:
            return f"{vote.member} couldn't vote, so nothing is approved automatically: {vote.reason}"
    for vote in cast:
        if (vote.score or 0) < (ASSENT if vote.member == "ECHO" else BLOCKS_UNDER):
            return f"{vote.member} objects: {vote.reason}"
    for vote in counted:
        if USER in vote.escalated:
            return f"{vote.member} refers this to you: {vote.reason}"
    return ""


def _missing(cast: Sequence[Vote], risk: Risk, reflection: str) -> str:
    aurea = next((vote for vote in cast if vote.member == "AUREA"), None)
    if aurea is None:
        return "AUREA must vote, and didn't."
    if risk in ("high", "irreversible") and len(cast) < QUORUM:
        return f"At {risk} risk {QUORUM} members must vote, and only {len(cast)} did."
    if risk == "irreversible" and (aurea.score or 0) < ASSENT:
        return f"What is irreversible needs AUREA's assent: {aurea.reason}"
    if risk == "irreversible" and not reflection.strip():
        return "What is irreversible needs a recorded reflection, and there is none."
    return ""


def _zeus(cast: Sequence[Vote], risk: Risk, consensus: float, approved: bool, *, blocked: bool) -> tuple[bool, str]:
    """Whether the proposal stands after ZEUS's ruling, and the ruling, if one is called for."""
    if not cast:
        return False, ""
    low, high = cast[0], cast[-1]
    conflict = round((high.score or 0) - (low.score or 0), 6) > CONFLICT
    if not conflict and consensus >= ASSENT and not any("ZEUS" in vote.escalated for vote in cast):
        return approved, ""
    grave = risk in ("high", "irreversible")
    dissent = f"{low.member} gave {low.score:g} ({low.reason.rstrip('.')})"
    if blocked:
        return False, f"ZEUS rules that a person decides (human_sovereignty): no mean sets this aside. {dissent}."
    if approved and conflict and grave:
        return False, f"ZEUS overturns the mean (non_harm): a divided council takes no {risk} risk. {dissent}."
    if approved:
        return True, f"ZEUS upholds the mean (continuity): it is enough for {risk} risk, though {dissent}."
    if conflict and not grave and low.member == "HERMES" and (mean(cast[1:]) or 0) >= NEEDS[risk]:
        return True, f"ZEUS overturns the mean (continuity): only cost is against it, and budgets cap that. {dissent}."
    return False, f"ZEUS upholds the mean (non_harm): it is too low for {risk} risk. {dissent}."
