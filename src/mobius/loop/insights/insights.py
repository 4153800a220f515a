"""All of a ticket's insights, and the few that bear on the next turn."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mobius.forge.events import Commit
from mobius.forge.forge import Forge
from mobius.forge.search.follow import caught_up
from mobius.forge.thread import Thread
from mobius.loop.insights import kinds, marks
from mobius.loop.insights.cycles import Cycle, catches, cycles, trend
from mobius.loop.insights.kinds import Insight
from mobius.loop.insights.marks import Mark
from mobius.loop.insights.notice import INSIGHTS, directive_key, failures_of
from mobius.records import Record

MOST = 10
"""Of each sort, the weightiest or the latest."""
CHURN = 4
"""Commits to one file."""
_LOOK_BACK = 12


class Insights(Record):
    insights: tuple[Insight, ...]
    cycles: tuple[Cycle, ...]


def insights(forge: Forge, ticket: str) -> Insights:
    with caught_up(forge, ticket, INSIGHTS) as thread:
        rows = cycles(thread)
        sorts = (
            _recurring(thread),
            (kinds.undone_change(thread, *change) for change in _changes(_every(thread, "undone"))),
            (kinds.churn(path, seqs, f"{len(seqs):,}") for path, seqs in _frequent(thread, "touched", CHURN)),
            (kinds.redone_change(thread, *change) for change in _changes(_every(thread, "redone"))),
            (kinds.repeated_directive(thread, seqs, f"{len(seqs):,}") for _, seqs in _frequent(thread, "asked", 2)),
            (kinds.failed_attempt(thread, mark) for mark in _every(thread, "attempt")),
            (kinds.reversed_decision(thread, mark) for mark in _every(thread, "reversed")),
            catches(thread, rows),
            trend(rows),
        )
        return Insights(insights=tuple(chain.from_iterable(islice(sort, MOST) for sort in sorts)), cycles=tuple(rows))


def relevant(thread: Thread) -> Iterator[Insight]:
    """About the last check, the last change and the directive, in a few look-ups. `INSIGHTS` must have caught up."""
    state = thread.state
    if state.check:
        yield from islice(_seen_before(thread, state.check.seq), 2)
    if state.last_change:
        yield from _about_change(thread, state.last_change)
    if state.directive and (key := directive_key(thread.post(state.directive))):
        seqs = _lately(thread, "asked", key)
        if len(seqs) > 1:
            yield kinds.repeated_directive(thread, seqs, _times(seqs))


def _seen_before(thread: Thread, check: int) -> Iterator[Insight]:
    """Failures that were once cured come first, since the cure is known."""
    failing = failures_of(thread.post(check))
    cleared = {key: marks.latest(thread, "cleared", key, _LOOK_BACK) for key in failing}
    for key in sorted(failing, key=lambda key: not cleared[key]):
        if len(seqs := _lately(thread, "failing", key)) > 1:
            yield kinds.recurring_failure(thread, failing[key], seqs, cleared[key], _times(seqs))


def _about_change(thread: Thread, commit: int) -> Iterator[Insight]:
    paths = [change.path for change in thread.post(commit).read(Commit).changes[:10]]

    def made_by_it(kind: marks.Kind) -> Iterator[Mark]:
        return (mark for path in paths for mark in marks.latest(thread, kind, path) if mark.seq == commit)

    yield from (kinds.undone_change(thread, *change) for change in _changes(made_by_it("undone"))[:2])
    yield from (kinds.redone_change(thread, *change) for change in _changes(made_by_it("redone"))[:2])
    touched = [(path, _lately(thread, "touched", path)) for path in paths]
    for path, seqs in sorted(touched, key=lambda each: len(each[1]))[-1:]:
        if len(seqs) >= CHURN:
            yield kinds.churn(path, seqs, _times(seqs))


def _recurring(thread: Thread) -> Iterator[Insight]:
    cleared = marks.by_key(thread, "cleared")
    found = _frequent(thread, "failing", 2)
    # One that came back says more than one that merely took a while to fix.
    found.sort(key=lambda each: not any(mark.seq < each[1][-1] for mark in cleared.get(each[0], [])))
    for key, seqs in found:
        line = failures_of(thread.post(seqs[-1])).get(key, "A failure")
        yield kinds.recurring_failure(thread, line, seqs, cleared.get(key, []), f"{len(seqs):,}")


def _changes(found: Iterable[Mark]) -> list[tuple[int, int, list[str]]]:
    """Marks on the same two commits, as one change to several paths."""
    paths: dict[tuple[int, int], list[str]] = {}
    for mark in found:
        paths.setdefault((mark.seq, mark.other), []).append(mark.key)
    return [(seq, other, each) for (seq, other), each in paths.items()]


def _every(thread: Thread, kind: marks.Kind) -> list[Mark]:
    """Newest first."""
    return sorted(chain.from_iterable(marks.by_key(thread, kind).values()), key=lambda mark: -mark.seq)


def _frequent(thread: Thread, kind: marks.Kind, least: int) -> list[tuple[str, list[int]]]:
    """Keys with their seqs, the commonest first."""
    groups = [(key, [mark.seq for mark in group]) for key, group in marks.by_key(thread, kind).items()]
    return sorted((each for each in groups if len(each[1]) >= least), key=lambda each: (-len(each[1]), -each[1][-1]))


def _lately(thread: Thread, kind: marks.Kind, key: str) -> list[int]:
    return [mark.seq for mark in reversed(marks.latest(thread, kind, key, _LOOK_BACK))]


def _times(seqs: list[int]) -> str:
    return f"at least {_LOOK_BACK}" if len(seqs) == _LOOK_BACK else str(len(seqs))
