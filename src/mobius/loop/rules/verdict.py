"""What a ticket does next: go on, wait, or finish."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mobius.forge.events import WaitReason
from mobius.forge.state import State
from mobius.loop.rules import budget, done


class Pause(NamedTuple):
    reason: WaitReason
    cause: str
    fix: str
    """`{ticket}` stands for the ticket's id."""
    asks: Literal["question", "turn", "finding"] | None = None
    """What goes to the inbox."""


def verdict(state: State, *, unread: bool = False) -> Literal["done"] | Pause | None:
    """None means go on. `unread` says that the user has written since the last briefing, which done must not skip."""
    if done.seats_are_finished(state) and not (unread or state.ungated):
        objection = f"The seats agree, but only you can close {', '.join(state.findings)}."
        return Pause("inbox", objection, "mobius inbox", asks="finding") if state.findings else "done"
    return next(_pauses(state), None)


def needs_approval(state: State) -> bool:
    return state.dial == 1 and state.approved_cycle <= state.cycle


def only_self_acceptance_left(state: State) -> bool:
    working = [seat.name for seat in state.seats if seat.name not in state.failed]
    return bool(state.failed) and done.check_allows(state) and set(working) <= set(done.accepted_by(state))


def _pauses(state: State) -> Iterator[Pause]:
    """The most pressing first."""
    if state.step == "work":
        yield from _troubles(state)
    if limit := budget.exhausted(state):
        yield Pause("budget", limit.cause, f"mobius resume {{ticket}} {limit.flag}")
    if state.step == "work" and state.dial == 0:
        yield Pause("hold", "The ticket is on hold.", "mobius resume {ticket}")
    if state.step == "work" and needs_approval(state):
        yield Pause(
            "inbox", f"Cycle {state.cycle + 1} ({state.executor.name}) waits for approval.", "mobius inbox", "turn"
        )


def _troubles(state: State) -> Iterator[Pause]:
    if state.ungated:
        cause = f"{state.initiator} used tools that the gate never saw, so its client isn't running our hook."
        yield Pause("integrity", cause, "See what it did with `mobius diff {ticket}`, then: mobius resume {ticket}")
    if state.flaky:
        cause = "The check both passed and failed on the same files."
        yield Pause("flaky", cause, "Compare the runs in `mobius log {ticket}`, then: mobius resume {ticket}")
    if state.question:
        yield Pause("inbox", f"{state.initiator} is blocked and has a question.", "mobius inbox", "question")
    replace = "See why in `mobius log {ticket}`, then: mobius resume {ticket}, with --agent to change the seats"
    if len(state.failed) >= len(state.seats):
        yield Pause("failed", "Every seat failed three times in a row.", replace)
    if only_self_acceptance_left(state):
        yield Pause("failed", f"{' and '.join(state.failed)} failed, and no seat may accept its own work.", replace)
    if state.stuck:
        cause = "The seats are going in circles, and a turn of reflection didn't help."
        yield Pause("stall", cause, 'Steer them with `mobius say {ticket} "…"`, then: mobius resume {ticket}')
