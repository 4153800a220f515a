"""Keep what is worked out from a thread up to date, reading each post once.

This happens when somebody asks and not when a post is appended, so that an append stays one small write.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select, update

from mobius.forge.forge import Forge
from mobius.forge.posts import Post
from mobius.forge.thread import Thread
from mobius.store.prepared import Prepared
from mobius.store.schema.search import bookmarks

BATCH = 1000
"""Posts to a transaction, so that other writers get their turn during a long catch-up."""

_ALL = Prepared(select(bookmarks.c.reader, bookmarks.c.seq).where(bookmarks.c.ticket == bindparam("thread")))
_START = Prepared(
    insert(bookmarks).inline().values(ticket=bindparam("thread"), reader=bindparam("name"), seq=bindparam("to"))
)
_MOVE = Prepared(
    update(bookmarks)
    .where(bookmarks.c.ticket == bindparam("thread"), bookmarks.c.reader == bindparam("name"))
    .values(seq=bindparam("to"))
)


class Reader(NamedTuple):
    name: str
    read: Callable[[Thread, Sequence[Post]], None]
    """Given each post once and in order, with the ticket locked."""


@contextmanager
def caught_up(forge: Forge, ticket: str, *readers: Reader) -> Iterator[Thread]:
    """As `forge.read`, once the readers have seen every post that is there now."""
    with forge.read(ticket) as thread:
        seen = _bookmarks(thread)
        if all(seen.get(reader.name, 0) >= thread.last_seq for reader in readers):
            yield thread
            return
    catch_up(forge, ticket, *readers)
    with forge.read(ticket) as thread:
        yield thread


def catch_up(forge: Forge, ticket: str, *readers: Reader) -> None:
    behind = True
    while behind:
        with forge.edit(ticket) as thread:
            seen, behind = _bookmarks(thread), False
            for reader in readers:
                if posts := thread.posts(seen.get(reader.name, 0), BATCH):
                    reader.read(thread, posts)
                    store = _MOVE if reader.name in seen else _START
                    store.rows(thread.tx, thread=thread.key, name=reader.name, to=posts[-1].seq)
                behind |= len(posts) == BATCH


def _bookmarks(thread: Thread) -> dict[str, int]:
    return dict(_ALL.rows(thread.tx, thread=thread.key))
