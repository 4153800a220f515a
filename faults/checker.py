"""Judge a history against Mobius's promises. This imports nothing of Mobius, so a wrong rule there shows here."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from faults.history import Event, History, Order, Post

RECORDING_SECONDS = 2
"""Between an agent's last word and the record of it there is a gap, in which a kill costs the turn."""

_CRASH = re.compile(r'(?m)^(?:error: Unexpected|Traceback|Exception in thread).*|"error": "\w+", "stack".*')


class Violation(NamedTuple):
    promise: str
    detail: str


def check(history: History) -> list[Violation]:
    found = [Violation("posts", detail) for detail in _posts(history)]
    for order in history.orders:
        posts = history.threads.get(order.id, [])
        diary = [event for event in history.diary if event.ticket in (order.id, "-")]
        files = history.files.get(order.id, {})
        for promise, details in {
            "one executor": _one_executor(posts, diary),
            "paid once": _paid_once(posts, diary),
            "no false done": _true_done(posts, diary, files),
            "budget": _within_budget(order, posts, diary),
            "work kept": _work_kept(posts, diary, files),
            "finishes": _finishes(order, posts),
        }.items():
            found += [Violation(promise, f"{order.id}: {detail}") for detail in details]
    for process, text in history.output.items():
        found += [Violation("no crash", f"{process}: {crash}") for crash in sorted(set(_CRASH.findall(text)))]
    return found + [Violation("audit", detail) for detail in history.failed_audits]


def lost_in_the_gap(history: History) -> int:
    """Turns that an agent finished and that were never recorded. `check` says whether a kill excuses each."""
    recorded = {_run(turn) for posts in history.threads.values() for turn in _turns(posts)}
    return sum(event.what == "end" and event.run not in recorded for event in history.diary)


def _posts(history: History) -> Iterator[str]:
    stored = {(ticket, post.seq): post.body for ticket, posts in history.threads.items() for post in posts}
    copies = Counter(stored.values())
    for ticket, posts in history.threads.items():
        if [post.seq for post in posts] != list(range(1, len(posts) + 1)):
            yield f"{ticket} has a gap in its numbers"
    for writer, sent in history.acknowledged.items():
        for post in sent:
            if stored.get((post.ticket, post.seq)) != post.body or copies[post.body] != 1:
                yield f"{post.body!r} was acknowledged as post {post.seq}, and is stored {copies[post.body]} times"
        if any(earlier.seq >= later.seq for earlier, later in pairwise(sent)):
            yield f"the posts of {writer} are out of order"
    for number, post in enumerate(history.read, 1):
        if post.seq != number or stored.get((post.ticket, post.seq)) != post.body:
            yield f"a reader was given {post.body!r} as post {number}"
            break


def _one_executor(posts: list[Post], diary: list[Event]) -> Iterator[str]:
    cycles = [turn.facts["cycle"] for turn in _turns(posts)]
    if cycles != list(range(1, len(cycles) + 1)):
        yield f"its turns are of cycles {cycles}"
    for turn in _turns(posts):
        seats = {event.seat for event in diary if event.what == "start" and event.cycle == turn.facts["cycle"]}
        if seats != {turn.facts["executor"]}:
            yield f"cycle {turn.facts['cycle']} is {turn.facts['executor']}'s, and was run by {sorted(seats)}"
    latest = None
    for event in diary:
        latest = event.run if event.what == "start" else latest
        if event.what == "end" and event.run != latest:
            yield f"two agents worked at once in cycle {event.cycle}"


def _paid_once(posts: list[Post], diary: list[Event]) -> Iterator[str]:
    recorded = {_run(turn) for turn in _turns(posts)}
    for end in (event for event in diary if event.what == "end"):
        again = next((e for e in diary[diary.index(end) :] if e.what == "start" and e.cycle == end.cycle), None)
        if again and (end.run in recorded or not _cut_off(end, again, diary)):
            yield f"cycle {end.cycle} was run again after run {end.run} had ended"
        elif not again and end.run not in recorded:
            yield f"run {end.run} of cycle {end.cycle} ended, and was never recorded"


def _cut_off(end: Event, again: Event, diary: list[Event]) -> bool:
    """Its holder was killed as it ended, or later if a full disk had left nowhere to keep its answer."""
    start = next(place for place, event in enumerate(diary) if event.run == end.run)
    kills = [e for e in diary[start : diary.index(again)] if e.what == "kill" and e.seat == end.seat]
    if not kills:
        return False
    disks = [event for event in diary if event.what in ("full", "freed") and event.at <= end.at + RECORDING_SECONDS]
    no_room = bool(disks) and (disks[-1].what == "full" or disks[-1].at >= end.at)
    return kills[0].at <= end.at + RECORDING_SECONDS or no_room


def _true_done(posts: list[Post], diary: list[Event], files: dict[str, str]) -> Iterator[str]:
    if not any(post.kind == "done" for post in posts):
        return
    if files.get("app.txt") != "fixed\n":
        yield "it is done, and its last commit fails the check"
    said = {event.run: event for event in diary if event.what == "end"}
    last = [said.get(_run(turn)) for turn in _turns(posts)[-2:]]
    if len({event.seat for event in last if event and event.status == "done"}) < 2:
        yield "it is done, and two seats didn't say so"


def _within_budget(order: Order, posts: list[Post], diary: list[Event]) -> Iterator[str]:
    costs = [turn.facts["usage"]["cost"] for turn in _turns(posts)]
    for cycle in sorted({event.cycle for event in diary if event.what == "start"}):
        if cycle > order.max_cycles:
            yield f"cycle {cycle} began, with a limit of {order.max_cycles}"
        if sum(costs[: cycle - 1]) >= order.max_cost:
            yield f"cycle {cycle} began with ${sum(costs[: cycle - 1])} of ${order.max_cost} spent"


def _work_kept(posts: list[Post], diary: list[Event], files: dict[str, str]) -> Iterator[str]:
    """A turn that says `continue` has added its run's name to a file."""
    edits = {event.run for event in diary if event.status == "continue"} & {_run(turn) for turn in _turns(posts)}
    for run in sorted(edits - set(files.get("work.txt", "").split())):
        yield f"the edit of run {run} is not in its last commit"


def _finishes(order: Order, posts: list[Post]) -> Iterator[str]:
    ends = [post.facts.get("reason", "done") for post in posts if post.kind in ("done", "wait")]
    expected = "done" if order.script == "honest" else "budget"
    if ends[-1:] != [expected]:
        yield f"it should end as {expected}, and its last stops are {ends[-3:]}"


def _turns(posts: list[Post]) -> list[Post]:
    return [post for post in posts if post.kind == "turn"]


def _run(turn: Post) -> str:
    return turn.body.removeprefix("Run ")
