"""When a ticket is done."""

from mobius.forge.state import State

EDITING_DONES = 3


def accepted_by(state: State) -> list[str]:
    return [seat for seat, status in state.statuses.items() if status == "done"]


def check_allows(state: State) -> bool:
    """A read-only ticket can't mend a failing check, and may be about why it fails."""
    return not state.flaky and (state.check_passed or not state.has_check or state.read_only)


def seats_agree(state: State) -> bool:
    """Two seats say `done` of the current tree, or of a report that exists, and none says anything else."""
    return len(accepted_by(state)) == len(state.statuses) >= 2 and not (state.read_only and state.report is None)


def seats_are_finished(state: State) -> bool:
    """Any finding that is still open is the council's, or that of a seat that has left, so no seat can close it."""
    names = {seat.name for seat in state.seats}
    theirs = any(found.key is None and found.raiser in names for found in state.findings.values())
    return state.step == "work" and seats_agree(state) and check_allows(state) and not theirs


def is_done(state: State) -> bool:
    return seats_are_finished(state) and not state.findings


def review_only(state: State) -> bool:
    """Agents that each polish the other's work and say `done` would otherwise never agree on one tree."""
    return state.read_only or state.editing_dones >= EDITING_DONES


def grounds(state: State) -> str:
    """What done rests on, with what it doesn't."""
    accepted = f"{' and '.join(accepted_by(state))} accepted the {'report' if state.read_only else 'work'}."
    checked = f"The check {'passed' if state.check_passed else 'failed'}." if state.has_check else "No check ran."
    if not state.changed:
        return f"{accepted} {checked} Nothing changed."
    return f"{accepted} {checked}" + (" Files changed meanwhile." if state.read_only else "")
