"""Each kind of insight, put into words."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from mobius.forge.posts import Post
from mobius.forge.thread import Thread
from mobius.loop.insights.marks import Mark
from mobius.loop.insights.notice import cycle_of, turn_behind
from mobius.records import Record
from mobius.text import one_line

Kind = Literal["recurring_failure", "undone_change", "churn", "already_tried", "reversed_decision", "catches", "trend"]

_NAMED = 12
"""Of a longer list of posts, an insight names the first and the latest."""


class Insight(Record):
    kind: Kind
    text: str
    posts: tuple[int, ...]


def insight(kind: Kind, text: str, posts: Iterable[int]) -> Insight:
    seqs = sorted(set(posts))
    return Insight(kind=kind, text=text, posts=tuple(seqs[:1] + seqs[1:][1 - _NAMED :]))


def recurring_failure(thread: Thread, line: str, checks: Sequence[int], cleared: Sequence[Mark], times: str) -> Insight:
    """`checks` showed the failure, oldest first, and `cleared` are the times that it went away."""
    lines, posts = [f"{one_line(line, 160)}: seen in {times} checks."], list(checks)
    if cleared:
        check = thread.post(max(mark.seq for mark in cleared))
        cure = turn_behind(thread, check) or check
        came_back = ", and came back" if checks[-1] > check.seq else ""
        lines.append(f"It went away in cycle {cycle_of(check)}{came_back}. Tried then: {_quote(cure)}")
        posts += [cure.seq, check.seq]
    gone = {mark.other for mark in cleared}
    survived = [later for earlier, later in pairwise(checks) if earlier not in gone]
    for seq in survived[-3:]:
        if turn := turn_behind(thread, thread.post(seq)):
            lines.append(f"It stayed after cycle {cycle_of(turn)}: {_quote(turn)}")
            posts.append(turn.seq)
    return insight("recurring_failure", "\n".join(lines), posts)


def undone_change(thread: Thread, undoing: int, undone: int, paths: Sequence[str]) -> Insight:
    first, second = thread.post(undone), thread.post(undoing)
    text = f"The change of cycle {cycle_of(first)} to {_files(paths)} was undone in cycle {cycle_of(second)}."
    turn = turn_behind(thread, first)
    if turn is None:
        return insight("undone_change", text, [undone, undoing])
    return insight("undone_change", f"{text} It was: {_quote(turn)}", [turn.seq, undone, undoing])


def redone_change(thread: Thread, redoing: int, undoing: int, paths: Sequence[str]) -> Insight:
    again, undone = cycle_of(thread.post(redoing)), cycle_of(thread.post(undoing))
    text = f"Cycle {again} made the same change to {_files(paths)} that cycle {undone} had undone."
    return insight("already_tried", text, [undoing, redoing])


def repeated_directive(thread: Thread, seqs: Sequence[int], times: str) -> Insight:
    """`seqs` are oldest first."""
    text = f"Asked for {times} times: {one_line(thread.body(seqs[-1]), 160)}"
    answers = [post for post in thread.posts(seqs[-2], 20) if post.kind == "turn"][:1]
    text += "".join(f"\nThe answer in cycle {cycle_of(answer)}: {_quote(answer)}" for answer in answers)
    return insight("already_tried", text, [*seqs, *(answer.seq for answer in answers)])


def failed_attempt(thread: Thread, mark: Mark) -> Insight:
    turn = thread.post(mark.seq)
    text = f"Cycle {cycle_of(turn)} ({why_it_failed(thread, mark)}): {_quote(turn)}"
    return insight("already_tried", text, [mark.seq, mark.other])


def why_it_failed(thread: Thread, attempt: Mark) -> str:
    if attempt.other == attempt.seq:
        return "its report tells of an attempt"
    if thread.post(attempt.other).kind == "commit":
        return f"undone by #{attempt.other}"
    return f"the check then failed, #{attempt.other}"


def churn(path: str, commits: Sequence[int], times: str) -> Insight:
    return insight("churn", f"{_files([path])} was changed in {times} commits.", commits)


def reversed_decision(thread: Thread, mark: Mark) -> Insight:
    text = f"{_quote(thread.post(mark.other))} seems to be reversed by {_quote(thread.post(mark.seq))}"
    return insight("reversed_decision", text, [mark.other, mark.seq])


def _quote(post: Post) -> str:
    return f'#{post.seq} "{one_line(post.body, 240)}"'


def _files(paths: Sequence[str]) -> str:
    return ", ".join(one_line(path, 120) for path in paths[:3]) + (f" and {len(paths) - 3} more" if paths[3:] else "")
