"""Read each post once, and leave the marks from which insights are told."""

import json
import re
from collections.abc import Callable, Sequence

from mobius.forge.events import Check, Commit
from mobius.forge.posts import Post
from mobius.forge.search.follow import Reader
from mobius.forge.search.index import Shelf
from mobius.forge.thread import Thread
from mobius.loop.insights import marks, reversals
from mobius.loop.insights.failures import failures
from mobius.text import same_words

_ADMITS_FAILURE = re.compile(
    r"\b(?:(?:did|does|wo)(?: not|n['’]t) (?:work|help)"
    r"|dead end|gave up|abandon|reverted|rolled back|backed out|tried\b)"
)
_SHORTEST_APPROACH = 5
"""Words. "Review my change" is asked again and again, and is no approach."""


def failures_of(check: Post) -> dict[str, str]:
    outcome = check.read(Check).outcome
    if outcome == "timeout":
        return {"timeout": "the check timed out"}
    return failures(check.body) if outcome == "failed" else {}


def previous_check(thread: Thread, before: int) -> Post | None:
    """A check that was cut short says nothing of the code, and is passed over."""
    while found := thread.latest(1, kinds=["check"], before=before):
        if found[0].read(Check).outcome != "cut":
            return found[0]
        before = found[0].seq
    return None


def turn_behind(thread: Thread, post: Post) -> Post | None:
    """The turn whose work a commit or a check is of."""
    turns = thread.latest(1, kinds=["turn"], before=post.seq)
    return next((turn for turn in turns if cycle_of(turn) == cycle_of(post)), None)


def cycle_of(post: Post) -> int | None:
    cycle: int | None = json.loads(post.facts).get("cycle")
    return cycle


def directive_key(directive: Post) -> str | None:
    text = same_words(directive.body)
    return marks.digest(text) if text.count(" ") + 1 >= _SHORTEST_APPROACH else None


def _check(thread: Thread, post: Post) -> None:
    outcome = post.read(Check).outcome
    if outcome == "cut":
        return
    failing, previous = failures_of(post), previous_check(thread, post.seq)
    for key in failing:
        marks.add(thread, "failing", key, post.seq)
    if previous and outcome != "timeout":  # a check that never ended has shown nothing to be gone
        for key in failures_of(previous).keys() - failing.keys():
            marks.add(thread, "cleared", key, post.seq, previous.seq)
    if outcome != "passed":
        _failed_attempt(thread, turn_behind(thread, post), post)


def _commit(thread: Thread, post: Post) -> None:
    for path, change in {change.path: change for change in post.read(Commit).changes}.items():
        if change.before == change.after:  # only its mode changed
            continue
        marks.add(thread, "touched", path, post.seq)
        for left in marks.latest(thread, "replaced", marks.digest(f"{path}\0{change.after}")):
            undoing = [mark.seq for mark in marks.latest(thread, "undone", path, before=left.seq + 1)] == [left.seq]
            marks.add(thread, "redone" if undoing else "undone", path, post.seq, left.seq)
            _failed_attempt(thread, turn_behind(thread, thread.post(left.seq)), post)
        marks.add(thread, "replaced", marks.digest(f"{path}\0{change.before}"), post.seq)


def _turn(thread: Thread, post: Post) -> None:
    if _ADMITS_FAILURE.search(post.body.lower()):
        _failed_attempt(thread, post, post)


def _failed_attempt(thread: Thread, turn: Post | None, evidence: Post) -> None:
    if turn and not marks.latest(thread, "attempt", str(turn.seq)):
        marks.add(thread, "attempt", str(turn.seq), turn.seq, evidence.seq)
        Shelf(thread.tx, thread.key, "attempts").add(turn)


def _directive(thread: Thread, post: Post) -> None:
    if key := directive_key(post):
        marks.add(thread, "asked", key, post.seq)


def _decision(thread: Thread, post: Post) -> None:
    shelf = Shelf(thread.tx, thread.key, "decisions")
    named = {seq for seq in reversals.cited(post.body) if 0 < seq < post.seq and thread.post(seq).kind == "decision"}
    alike = shelf.best(post.body[:1000], 5, most=200)
    for seq in named or [seq for seq in alike if reversals.reverses(post.body, thread.body(seq))]:
        marks.add(thread, "reversed", str(seq), post.seq, seq)
    shelf.add(post)


_BY_KIND: dict[str, Callable[[Thread, Post], None]] = {
    "check": _check,
    "commit": _commit,
    "turn": _turn,
    "directive": _directive,
    "decision": _decision,
}


def _notice(thread: Thread, posts: Sequence[Post]) -> None:
    for post in posts:
        if look := _BY_KIND.get(post.kind):
            look(thread, post)


INSIGHTS = Reader("insights", _notice)
