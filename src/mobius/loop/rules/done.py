"""When a ticket is done."""

from mobius.forge.state import State

EDITING_DONES = 3


def accepted_by(state: State) -> list[str]:
    return [seat for seat, status in state.statuses.items() if status == "done"]


def check_allows(state: State) -> bool:
    return not state.flaky and (state.check_passed or not state.has_check)


def seats_agree(state: State) -> bool:
    """Two seats say `done` of the current tree, and none says anything else."""
    return len(accepted_by(state)) == len(state.statuses) >= 2


def is_done_but_for_the_council(state: State) -> bool:
    councils = all(found.key for found in state.findings.values())
    return state.step == "work" and seats_agree(state) and check_allows(state) and councils


def is_done(state: State) -> bool:
    return is_done_but_for_the_council(state) and not state.findings


def review_only(state: State) -> bool:
    """Agents that each polish the other's work and say `done` would otherwise never agree on one tree."""
    return state.read_only or state.editing_dones >= EDITING_DONES


def grounds(state: State) -> str:
    """What done rests on, with what it doesn't."""
    accepted = f"{' and '.join(accepted_by(state))} accepted the {'report' if state.read_only else 'work'}."
    checked = "The check passed." if state.has_check else "No check ran."
    if not state.changed:
        return f"{accepted} {checked} Nothing changed."
    return f"{accepted} {checked}" + (" Files changed meanwhile." if state.read_only else "")
