"""A thread as a person reads it: all the posts of one attempt at a turn are one entry."""

from typing import NamedTuple, TypeVar

from sqlalchemy import Executable, bindparam, select

from mobius.forge import events as e
from mobius.forge.posts import Post
from mobius.forge.thread import ALL, POST_COLUMNS, Thread
from mobius.store.schema.forge import posts

E = TypeVar("E", bound=e.Event)

_OPENERS = (e.Plan.kind, e.Claim.kind)
_PARTS = tuple(
    event.kind
    for event in (e.Gate, e.Turn, e.Directive, e.Decision, e.Finding, e.Commit, e.Check, e.Review, e.Failure, e.Lesson)
)
_UNLISTED = (*_PARTS, e.Constitution.kind)

_THREAD = select(*POST_COLUMNS).where(posts.c.ticket == bindparam("ticket"))
_AFTER = _THREAD.where(posts.c.seq > bindparam("after")).order_by(posts.c.seq)
_BEFORE, _IS_HEAD = posts.c.seq < bindparam("before"), posts.c.kind.not_in(_UNLISTED)
_HEADS_BEFORE = _THREAD.where(_BEFORE, _IS_HEAD).order_by(posts.c.seq.desc()).limit(bindparam("limit"))
_HEADS_AFTER = _AFTER.where(_IS_HEAD).limit(bindparam("limit"))
_NEXT_CLAIM = _AFTER.where(posts.c.kind == e.Claim.kind).limit(1)
_PARTS_BETWEEN = _AFTER.where(_BEFORE, posts.c.kind.in_(_PARTS))


class Entry(NamedTuple):
    head: Post
    parts: tuple[Post, ...] = ()
    """Of a claim or the plan: what the work that began there has recorded so far."""
    initiator: str = e.USER

    def all(self, event: type[E]) -> list[tuple[Post, E]]:
        return [(post, post.read(event)) for post in self.parts if post.kind == event.kind]


class Stretch(NamedTuple):
    entries: list[Entry]
    """Oldest first."""
    through: int
    """The last post that the entries account for."""
    more: bool


def latest(thread: Thread, limit: int, before: int = ALL) -> Stretch:
    """The entries that begin before a post. `more` says that there are older ones."""
    heads = _read(thread, _HEADS_BEFORE, before=before, limit=limit + 1)
    return Stretch([_entry(thread, head) for head in reversed(heads[:limit])], thread.last_seq, len(heads) > limit)


def changed(thread: Thread, after: int, limit: int) -> Stretch:
    """Each entry that began or grew after a post, whole. With `more`, go on from `through`."""
    heads = _read(thread, _HEADS_AFTER, after=after, limit=limit + 1)
    earlier = [_entry(thread, head) for head in thread.latest(1, kinds=_OPENERS, before=after + 1)]
    grown = [entry for entry in earlier if entry.parts and entry.parts[-1].seq > after]
    more = len(heads) > limit
    through = heads[-1].seq - 1 if more else thread.last_seq
    return Stretch(grown + [_entry(thread, head) for head in heads[:limit]], through, more)


def holding(thread: Thread, post: Post) -> Entry:
    openers = thread.latest(1, kinds=_OPENERS, before=post.seq) if post.kind in _PARTS else []
    return _entry(thread, openers[0] if openers else post)


def _entry(thread: Thread, head: Post) -> Entry:
    if head.kind not in _OPENERS:
        return Entry(head)
    end = min((post.seq for post in _read(thread, _NEXT_CLAIM, after=head.seq)), default=ALL)
    parts = _read(thread, _PARTS_BETWEEN, after=head.seq, before=end)
    # A turn that is taken up again, to be checked, was directed by the turn before it.
    cycle = head.read(e.Claim).cycle if head.kind == e.Claim.kind else 0
    turns = (post.read(e.Turn) for post in thread.latest(2, kinds=[e.Turn.kind], before=head.seq))
    return Entry(head, tuple(parts), next((turn.executor for turn in turns if turn.cycle < cycle), e.USER))


def _read(thread: Thread, query: Executable, **values: int) -> list[Post]:
    return [Post(thread.id, *row) for row in thread.tx.execute(query, {"ticket": thread.key, **values})]
