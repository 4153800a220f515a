"""What there is to tell the seat whose turn it is. Nothing here reads more of a long thread than of a short one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeVar

from sqlalchemy import bindparam, func, select

from mobius.forge.events import Turn
from mobius.forge.posts import Post
from mobius.forge.search import index, outline
from mobius.forge.search.search import MAX_QUERY
from mobius.forge.thread import ALL, POST_COLUMNS, Thread
from mobius.loop.briefing.entries import entry
from mobius.loop.briefing.page import Entry
from mobius.loop.insights import marks
from mobius.loop.insights.insights import relevant
from mobius.loop.insights.kinds import why_it_failed
from mobius.store.prepared import Prepared
from mobius.store.schema.forge import posts
from mobius.store.schema.search import USERS_NOTE
from mobius.text import clip, printable

T = TypeVar("T")

_SAID = ("note", "remark", "imported", "turn")
_CONVERSATION = (*_SAID, "directive")
_RETRIEVED = frozenset({*_CONVERSATION, "decision", "commit", "check"})
"""Not findings: the open ones are shown anyway, and a closed one mustn't come back."""

_MOST_NOTES = 200
_PASSAGE_MATCHES, _SHELF_MATCHES = 200, 200
"""Followed for each term, which keeps a turn's cost flat."""
_WEAKEST = 0.3
"""Of the best match's score."""

_SPAN = (posts.c.ticket == bindparam("ticket"), posts.c.seq > bindparam("after"), posts.c.seq < bindparam("before"))
_NOTES = Prepared(
    select(*POST_COLUMNS).where(USERS_NOTE, *_SPAN).order_by(posts.c.seq.desc()).limit(bindparam("limit"))
)
_REFUSED = Prepared(
    select(*POST_COLUMNS)
    .where(posts.c.kind == "gate", posts.c.facts.contains('"admitted":false'), *_SPAN)
    .order_by(posts.c.seq.desc())
    .limit(bindparam("limit"))
)
_COUNT_NOTES = Prepared(select(func.count()).where(USERS_NOTE, *_SPAN))


class Sources:
    def __init__(self, thread: Thread, after: int) -> None:
        self.thread = thread
        self.state = thread.state
        self.after = after

    @cached_property
    def query(self) -> str:
        """What the turn is about."""
        texts = [self.thread.body(self.state.directive), *(note.text[:1000] for note in self.new_notes[:3])]
        return clip("\n".join(texts), MAX_QUERY)

    def new(self, seq: int | None, remark: str = "") -> list[Entry]:
        return [entry(self.thread.post(seq), remark)] if seq and seq > self.after else []

    def goal(self) -> list[Entry]:
        return [] if self.state.goal == self.state.directive else self.new(self.state.goal)

    def directive(self) -> list[Entry]:
        return [entry(self.thread.post(self.state.directive))] if self.state.directive else []

    def pins(self) -> list[Entry]:
        return [entry(post) for post in self._latest(ALL, "pin")]

    def findings(self) -> list[Entry]:
        return [entry(self.thread.post(found.seq)) for found in self.state.findings.values()]

    @cached_property
    def new_notes(self) -> list[Entry]:
        return self._notes(self._seen, ALL, _MOST_NOTES)

    def unread_notes(self) -> int:
        """How many new notes there are beyond `new_notes`."""
        if len(self.new_notes) < _MOST_NOTES:
            return 0
        [(count,)] = _COUNT_NOTES.rows(self.thread.tx, ticket=self.thread.key, after=self._seen, before=ALL)
        return int(count) - _MOST_NOTES

    def earlier_notes(self) -> list[Entry]:
        return self._notes(self.after, self._seen + 1, 10)

    def failure(self) -> list[Entry]:
        """Why the last attempt at this turn came to nothing."""
        return [entry(post) for post in self._latest(1, "failure", "turn") if post.kind == "failure"]

    def refusals(self) -> Iterator[Entry]:
        """What the gate stopped since the last turn began, so that it isn't tried again."""
        since = max(self.after, self._began(self.thread.latest(1, kinds=["turn"])))
        rows = _REFUSED.rows(self.thread.tx, ticket=self.thread.key, after=since, before=ALL, limit=5)
        return (entry(Post(self.thread.id, *row)) for row in rows)

    def check(self) -> list[Entry]:
        check = self.state.check
        return self.new(check.seq, "" if check.tree == self.state.tree else "of an earlier tree") if check else []

    def decisions(self) -> Iterator[Entry]:
        """Those that bear on the turn, then the latest. One that seems reversed is shown with what reverses it."""
        latest = {post.seq: post for post in self._latest(20, "decision")}
        bearing = {seq: latest.get(seq) or self.thread.post(seq) for seq in self._shelved("decisions", 8)}
        for post in (bearing | latest).values():
            if later := self._reversal(post):
                yield self._decision(self.thread.post(later))
            yield self._decision(post) if later else entry(post)

    def attempts(self) -> Iterator[Entry]:
        for seq in self._shelved("attempts", 5):
            for mark in marks.latest(self.thread, "attempt", str(seq)):
                yield entry(self.thread.post(seq), why_it_failed(self.thread, mark))

    def insights(self) -> Iterator[Entry]:
        for found in relevant(self.thread):
            if found.posts[-1] > self.after:
                named = " ".join(f"#{seq}" for seq in found.posts)
                yield Entry(f"[{found.kind.replace('_', ' ')}: {named}]", printable(found.text))

    def recent(self, most: int) -> Iterator[Entry]:
        return map(entry, self._latest(most, *_CONVERSATION))

    def retrieved(self, shown: set[int]) -> Iterator[Entry]:
        """A few passages of each kind of post, so that diffs or a repeated directive can't crowd out the rest."""
        tx, key = self.thread.tx, self.thread.key
        texts, kinds = {self.thread.body(self.state.directive)}, Counter[str]()
        best = index.passages(tx, key).best(self.query, 30, _PASSAGE_MATCHES)
        records = zip(outline.some(tx, key, [number for number, _ in best]), best, strict=True)
        unseen = ((found, score) for found, (_, score) in records if self.after < int(found["seq"]) not in shown)
        for record in islice(_strong(unseen), 14):
            post, text = index.passage(self.thread, record)
            if post.kind in _RETRIEVED and text not in texts and kinds[post.kind] < 6:
                texts.add(text)
                kinds[post.kind] += 1 if post.kind in _SAID else 3
                whole = self._decision(post) if post.kind == "decision" else entry(post._replace(body=text))
                yield (
                    whole if text == post.body else whole._replace(label=f"{whole.label[:-1]}; part of it]", part=True)
                )

    @cached_property
    def _seen(self) -> int:
        """Where the seat's last turn began. A note that came during that turn is still new to it."""
        if self.after or not self.state.seats:
            return self.after
        turns = self.thread.latest(2 * len(self.state.seats), kinds=["turn"])
        return self._began(turn for turn in turns if turn.read(Turn).executor == self.state.executor.name)

    def _began(self, turns: Iterable[Post]) -> int:
        """The claim of the first of these turns."""
        for turn in turns:
            return next((claim.seq for claim in self.thread.latest(1, kinds=["claim"], before=turn.seq)), turn.seq)
        return 0

    def _decision(self, post: Post) -> Entry:
        later = self._reversal(post)
        return entry(post, f"seems reversed by #{later}" if later else "")

    def _reversal(self, decision: Post) -> int | None:
        found = marks.latest(self.thread, "reversed", str(decision.seq)) if self._any_reversal else []
        return found[0].seq if found else None

    @cached_property
    def _any_reversal(self) -> bool:
        return marks.exist(self.thread, "reversed")

    def _notes(self, after: int, before: int, limit: int) -> list[Entry]:
        rows = _NOTES.rows(self.thread.tx, ticket=self.thread.key, after=after, before=before, limit=limit)
        seats, notes = {seat.name for seat in self.state.seats}, (Post(self.thread.id, *row) for row in rows)
        return [entry(note, by_person=note.author not in seats) for note in notes]

    def _latest(self, limit: int, *kinds: str) -> list[Post]:
        return [post for post in self.thread.latest(limit, kinds=kinds) if post.seq > self.after]

    def _shelved(self, shelf: str, limit: int) -> list[int]:
        scores = index.Shelf(self.thread.tx, self.thread.key, shelf).best(self.query, 4 * limit, _SHELF_MATCHES)
        return list(_strong((seq, score) for seq, score in scores.items() if seq > self.after))[:limit]


def _strong(scored: Iterable[tuple[T, float]]) -> Iterator[T]:
    """Of things that come best first, those that aren't far behind the first."""
    floor = 0.0
    for thing, score in scored:
        if score < floor:
            return
        floor = floor or score * _WEAKEST
        yield thing
