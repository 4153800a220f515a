"""Keep what is worked out from a thread up to date, reading each post once.

This happens when somebody asks and not when a post is appended, so that an append stays one small write.
"""

from collections.abc import Callable, Sequence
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


def catch_up(forge: Forge, ticket: str, *readers: Reader) -> None:
    """Afterwards the readers have seen every post that was there before."""
    with forge.read(ticket) as thread:
        goal, seen = thread.last_seq, _bookmarks(thread)
    while any(seen.get(reader.name, 0) < goal for reader in readers):
        with forge.edit(ticket) as thread:
            seen = _bookmarks(thread)
            for reader in readers:
                if posts := thread.posts(seen.get(reader.name, 0), BATCH):
                    reader.read(thread, posts)
                    store = _MOVE if reader.name in seen else _START
                    store.rows(thread.tx, thread=thread.key, name=reader.name, to=posts[-1].seq)
                seen[reader.name] = posts[-1].seq if posts else goal


def _bookmarks(thread: Thread) -> dict[str, int]:
    return dict(_ALL.rows(thread.tx, thread=thread.key))
