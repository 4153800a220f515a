"""Small notes on posts, filed by key, so that no question about the past needs the past to be read."""

import hashlib
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, insert, select

from mobius.forge.thread import ALL, Thread
from mobius.store.prepared import Prepared
from mobius.store.schema.search import marks

Kind = Literal[
    "failing",  # key: a failure's digest; seq: a check that shows it
    "cleared",  # key: the same; seq: the first check without it; other: the last check with it
    "replaced",  # key: a path and one of its versions; seq: a commit that changed that version
    "touched",  # key: a path; seq: a commit that changed it
    "undone",  # key: a path; seq: a commit that brought back an earlier version; other: the commit that had left it
    "redone",  # the same, where the other commit was itself an undoing
    "asked",  # key: a directive's digest; seq: the directive
    "reversed",  # key: the earlier decision's seq; seq: the later decision; other: the earlier
    "attempt",  # key: a turn's seq; seq: the turn; other: the post that shows that it failed
]


class Mark(NamedTuple):
    key: str
    seq: int
    other: int


_OF_KIND = select(marks.c.key, marks.c.seq, marks.c.other).where(
    marks.c.ticket == bindparam("ticket"), marks.c.kind == bindparam("kind")
)
_BY_KEY = _OF_KIND.where(marks.c.key == bindparam("key"), marks.c.seq < bindparam("before"))
_LATEST = Prepared(_BY_KEY.order_by(marks.c.seq.desc()).limit(bindparam("limit")))
_ALL = Prepared(_OF_KIND.order_by(marks.c.key, marks.c.seq))
_ANY = Prepared(_OF_KIND.limit(1))
_ADD = Prepared(insert(marks).inline().values({column.name: bindparam(column.name) for column in marks.c}))


def add(thread: Thread, kind: Kind, key: str, seq: int, other: int = 0) -> None:
    _ADD.rows(thread.tx, ticket=thread.key, kind=kind, key=key, seq=seq, other=other)


def latest(thread: Thread, kind: Kind, key: str, limit: int = 1, before: int = ALL) -> list[Mark]:
    """Newest first."""
    rows = _LATEST.rows(thread.tx, ticket=thread.key, kind=kind, key=key, limit=limit, before=before)
    return [Mark(*row) for row in rows]


def exist(thread: Thread, kind: Kind) -> bool:
    return bool(_ANY.rows(thread.tx, ticket=thread.key, kind=kind))


def by_key(thread: Thread, kind: Kind) -> dict[str, list[Mark]]:
    """All of a kind, oldest first under each key."""
    groups: dict[str, list[Mark]] = {}
    for row in _ALL.rows(thread.tx, ticket=thread.key, kind=kind):
        groups.setdefault(row[0], []).append(Mark(*row))
    return groups


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
