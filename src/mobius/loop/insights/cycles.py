"""A ticket cycle by cycle: its checks, its cost, and who caught what. No post's text is read for it."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from sqlalchemy import select

from mobius.forge.events import EVENTS, Check, CheckOutcome, Event, Failure, Finding, Turn
from mobius.forge.thread import Thread
from mobius.loop.insights.kinds import Insight, insight
from mobius.records import Record
from mobius.store.schema.forge import posts
from mobius.text import one_line, plural


class Cycle(Record):
    cycle: int
    executor: str | None = None
    check: CheckOutcome | None = None
    seconds: float = 0
    cost: float | None = None
    """US dollars, failed attempts included, as far as the agent reported them. None is unknown."""
    tokens: int | None = None
    posts: tuple[int, ...] = ()


def cycles(thread: Thread) -> list[Cycle]:
    found: dict[int, Cycle] = {}
    for seq, _, event in _events(thread, "turn", "failure", "check"):
        assert isinstance(event, Turn | Failure | Check)
        row = found.get(event.cycle) or Cycle(cycle=event.cycle)
        row = row.but(seconds=row.seconds + event.seconds, posts=(*row.posts, seq))
        if isinstance(event, Check):
            row = row.but(check=event.outcome)
        else:
            cost, tokens = event.usage.cost, event.usage.tokens
            row = row.but(
                executor=event.executor if isinstance(event, Turn) else row.executor,
                cost=row.cost if cost is None else round((row.cost or 0) + cost, 9),
                tokens=row.tokens if tokens is None else (row.tokens or 0) + tokens,
            )
        found[event.cycle] = row
    return list(found.values())


def trend(rows: Sequence[Cycle]) -> Iterator[Insight]:
    checked = [row for row in rows if row.check]
    if runs := [list(run) for _, run in groupby(checked, lambda row: row.check)]:
        told = ", ".join(f"{run[0].check} in {_span(run)}" for run in runs[-8:])
        passed = sum(row.check == "passed" for row in checked)
        text = f"The check passed in {passed:,} of {plural(len(checked), 'cycle')}. Lately: {told}."
        yield insight("trend", text, (run[0].posts[-1] for run in runs))
    worked = [row for row in rows if row.executor or row.cost is not None]
    if priced := [row for row in worked if row.cost is not None]:
        dearest = max(priced, key=lambda row: row.cost or 0)
        text = f"${sum(row.cost or 0 for row in priced):,.2f} over {plural(len(priced), 'cycle')}."
        text += f" The dearest was cycle {dearest.cycle}, at ${dearest.cost:,.2f}."
        text += f" The cost of {len(worked) - len(priced):,} more is unknown." if len(priced) < len(worked) else ""
        yield insight("trend", text, dearest.posts)


def catches(thread: Thread, rows: Sequence[Cycle]) -> Iterator[Insight]:
    """A seat's finding is laid at the door of the turn before, and so is a check that it turned from fail to pass."""
    executors = {row.cycle: row.executor for row in rows}
    raised: dict[tuple[str, str], list[int]] = {}
    for seq, author, event in _events(thread, "finding"):
        assert isinstance(event, Finding)
        by_seat = executors.get(event.cycle) == author
        if (other := executors.get(event.cycle - by_seat)) and other != author:
            raised.setdefault((author, other), []).append(seq)
    for (author, other), seqs in raised.items():
        latest = "; ".join(f'#{seq} "{one_line(thread.body(seq))}"' for seq in seqs[-3:])
        yield insight("catches", f"{author} raised {plural(len(seqs), 'finding')} on {other}'s work: {latest}", seqs)
    mended: dict[tuple[str, str], list[int]] = {}
    for before, row in pairwise(rows):
        if (before.check, row.check) == ("failed", "passed") and row.executor and before.executor:
            mended.setdefault((row.executor, before.executor), []).extend([before.posts[-1], row.posts[-1]])
    for (author, other), seqs in mended.items():
        if author != other:
            text = f"{author} made the check pass {plural(len(seqs) // 2, 'time')} after {other} had left it failing."
            yield insight("catches", text, seqs)


def _span(run: Sequence[Cycle]) -> str:
    return f"cycle {run[0].cycle}" if len(run) == 1 else f"cycles {run[0].cycle}-{run[-1].cycle}"


def _events(thread: Thread, *kinds: str) -> Iterator[tuple[int, str, Event]]:
    query = select(posts.c.seq, posts.c.author, posts.c.kind, posts.c.facts).where(posts.c.ticket == thread.key)
    for seq, author, kind, facts in sorted(map(tuple, thread.tx.execute(query.where(posts.c.kind.in_(kinds))))):
        yield seq, author, EVENTS[kind].model_validate_json(facts)
