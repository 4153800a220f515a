"""What a ticket may still spend."""

from typing import NamedTuple, TypeVar

from mobius.config import Limits
from mobius.forge.events import Budget
from mobius.forge.state import State
from mobius.text import duration, plural

N = TypeVar("N", int, float)


class Exhausted(NamedTuple):
    cause: str
    flag: str
    """With a larger value, to go on."""


def time_left(state: State) -> float | None:
    return None if state.budget.seconds is None else max(state.budget.seconds - state.spent.seconds, 0)


def cost_left(state: State) -> float | None:
    return None if state.budget.cost is None else max(state.budget.cost - state.spent.cost, 0)


def tokens_left(state: State) -> int | None:
    return None if state.budget.tokens is None else max(state.budget.tokens - state.spent.tokens, 0)


def timeout(state: State) -> float | None:
    """For one call of an agent, or one run of the check."""
    return tightest(state.budget.turn_seconds, time_left(state))


def tightest(*limits: N | None) -> N | None:
    return min((limit for limit in limits if limit is not None), default=None)


def ends_the_time(state: State, seconds: float) -> bool:
    left = time_left(state)
    return left is not None and seconds >= left


def exhausted(state: State) -> Exhausted | None:
    """The limit that keeps the next step from starting. A turn that has ended needs only time, for its check."""
    budget, spent = state.budget, state.spent
    if budget.seconds and time_left(state) == 0 and state.step != "commit":
        more = duration(max(2 * budget.seconds, 60))
        return Exhausted(f"The time limit of {duration(budget.seconds)} is used up.", f"--max-time {more}")
    if state.step != "work":
        return None
    if budget.cost and cost_left(state) == 0:
        over = f", ${spent.cost - budget.cost:.2f} over" if spent.cost > budget.cost else ""
        cause = f"The cost limit of ${budget.cost:.2f} is used up: ${spent.cost:.2f} spent{over}."
        return Exhausted(cause, f"--max-cost {spent.cost + budget.cost:.2f}")
    if budget.tokens and tokens_left(state) == 0:
        cause = f"The limit of {budget.tokens:,} tokens is used up: {spent.tokens:,} spent."
        return Exhausted(cause, f"--max-tokens {spent.tokens + budget.tokens}")
    if budget.cycles and state.cycle >= budget.cycles:
        cause = f"The limit of {plural(budget.cycles, 'cycle')} is used up."
        return Exhausted(cause, f"--max-cycles {state.cycle + budget.cycles}")
    return None


def share_used(state: State) -> float | None:
    """Of the tightest limit."""
    return max(_shares(state).values(), default=None)


def extended(state: State) -> Budget:
    """The budget with as much again of each limit that is at least half used."""
    tight = [name for name, share in _shares(state).items() if share >= 0.5]
    return state.budget.but(**{name: 2 * getattr(state.budget, name) for name in tight})


def _shares(state: State) -> dict[str, float]:
    spent = state.spent
    used = {"cycles": state.cycle, "seconds": spent.seconds, "cost": spent.cost, "tokens": spent.tokens}
    return {name: amount / limit for name, amount in used.items() if (limit := getattr(state.budget, name))}


def with_limits(budget: Budget, limits: Limits) -> Budget:
    asked = {
        "cycles": limits.max_cycles,
        "seconds": limits.max_time,
        "turn_seconds": limits.turn_timeout,
        "cost": limits.max_cost,
        "tokens": limits.max_tokens,
    }
    return budget.but(**{name: None if value == "unlimited" else value for name, value in asked.items() if value})
