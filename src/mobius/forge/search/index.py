"""The index of a thread. A long post is indexed as passages, so that one line of it can be found, and shown."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, or_

from mobius.forge.posts import Post
from mobius.forge.search import cues, outline
from mobius.forge.search.follow import Reader
from mobius.forge.thread import Thread
from mobius.store import fulltext
from mobius.store.fulltext import Collection
from mobius.store.schema.search import embeddings, marks

BOOKKEEPING = frozenset(
    {"plan", "seats", "budget", "dial", "approval", "claim", "wait", "resume", "stop", "merge", "gate", "review"}
)
SHELVES = ("decisions", "attempts")
"""Smaller collections of a thread's posts, in which a post needn't compete with every diff."""

# Up to 1,000 characters, ending at a line if possible, or else at a word.
_PASSAGE = re.compile(r"(?s).{1,1000}\Z|.{500,999}\n|.{500,999}\s|.{500,999}\W|.{1000}")
_PART_BITS = 11  # the longest post has 2,000 passages


class Passage(NamedTuple):
    post: Post
    text: str


def passages(tx: Connection, ticket: int) -> Collection:
    return Collection(tx, f"ticket:{ticket}")


def passage(thread: Thread, record: np.void) -> Passage:
    post, start = thread.post(int(record["seq"])), int(record["start"])
    return Passage(post, post.body[start : start + int(record["length"])])


class Shelf:
    def __init__(self, tx: Connection, ticket: int, name: str) -> None:
        assert name in SHELVES
        self._collection = Collection(tx, f"ticket:{ticket}:{name}")

    def add(self, post: Post) -> None:
        self._collection.add(enumerate(_PASSAGE.findall(post.body), post.seq << _PART_BITS))

    def remove(self, seq: int) -> None:
        self._collection.remove(range(seq << _PART_BITS, (seq + 1) << _PART_BITS))

    def best(self, query: str, limit: int, most: int) -> dict[int, float]:
        """Scores by seq, best first."""
        scores: dict[int, float] = {}
        for number, score in self._collection.best(query, limit, most):
            scores.setdefault(number >> _PART_BITS, score)
        return scores


def erase(tx: Connection, ticket: int, seq: int) -> None:
    """Remove all that was worked out from a post's text, in the `write` that erases the text. `ticket` is its key."""
    numbers = outline.blank(tx, ticket, seq)
    passages(tx, ticket).remove(numbers)
    for name in SHELVES:
        Shelf(tx, ticket, name).remove(seq)
    fulltext.purge(tx)
    tx.execute(delete(embeddings).where(embeddings.c.ticket == ticket, embeddings.c.passage.in_(numbers)))
    tx.execute(delete(marks).where(marks.c.ticket == ticket, or_(marks.c.seq == seq, marks.c.other == seq)))


def _index(thread: Thread, posts: Sequence[Post]) -> None:
    found = [each for post in posts if post.kind not in BOOKKEEPING for each in _records(post)]
    if found:
        first = outline.extend(thread.tx, thread.key, [record for record, _ in found])
        passages(thread.tx, thread.key).add(enumerate((text for _, text in found), first))


def _records(post: Post) -> Iterator[tuple[tuple[int, ...], str]]:
    minute = min(int(datetime.fromisoformat(post.created_at).timestamp() // 60), 2**31 - 1)
    for part in _PASSAGE.finditer(post.body):
        text = part[0]
        yield (post.seq, part.start(), len(text), cues.author_key(post.author), minute, cues.tells_time(text)), text


INDEX = Reader("index", _index)
