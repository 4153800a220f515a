"""A thread's outline: a small record of each passage, in order. A passage's place in it is its number in the index."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select, update

from mobius.store.prepared import Prepared
from mobius.store.schema.search import outlines

RECORD = np.dtype(
    [
        ("seq", "<u4"),
        ("start", "<u4"),  # in the post's body
        ("length", "<u2"),  # 0 once the post is erased
        ("author", "<u4"),  # see cues.author_key
        ("minute", "<i4"),  # since 1970
        ("tells_time", "?"),
    ]
)
Outline = NDArray[np.void]
_BLOCK = 100  # two to a page of the database

_OF_TICKET = outlines.c.ticket == bindparam("thread")
_THIS = outlines.c.block == bindparam("number")
_WHOLE = Prepared(select(outlines.c.records).where(_OF_TICKET).order_by(outlines.c.block))
_ONE = Prepared(select(outlines.c.records).where(_OF_TICKET, _THIS))
_LAST = Prepared(
    select(outlines.c.block, outlines.c.records).where(_OF_TICKET).order_by(outlines.c.block.desc()).limit(1)
)
_ADD = Prepared(
    insert(outlines).inline().values(ticket=bindparam("thread"), block=bindparam("number"), records=bindparam("packed"))
)
_REPLACE = Prepared(update(outlines).where(_OF_TICKET, _THIS).values(records=bindparam("packed")))


def whole(tx: Connection, ticket: int) -> Outline:
    return np.frombuffer(b"".join(packed for (packed,) in _WHOLE.rows(tx, thread=ticket)), RECORD)


def some(tx: Connection, ticket: int, passages: Iterable[int]) -> Iterator[np.void]:
    """Only the blocks that are reached are read."""
    blocks: dict[int, Outline] = {}
    for number, place in (divmod(passage, _BLOCK) for passage in passages):
        if number not in blocks:
            blocks[number] = np.frombuffer(_ONE.rows(tx, thread=ticket, number=number)[0][0], RECORD)
        yield blocks[number][place]


def extend(tx: Connection, ticket: int, records: Sequence[tuple[int, ...]]) -> int:
    """Returns the number of the first new passage."""
    last, held = next(iter(_LAST.rows(tx, thread=ticket)), (0, b""))
    packed, size = held + np.array(records, RECORD).tobytes(), _BLOCK * RECORD.itemsize
    for number, start in enumerate(range(0, len(packed), size), last):
        store = _REPLACE if held and number == last else _ADD
        store.rows(tx, thread=ticket, number=number, packed=packed[start : start + size])
    return int(last * _BLOCK + len(held) // RECORD.itemsize)


def blank(tx: Connection, ticket: int, seq: int) -> list[int]:
    """Drop what a post's records say of its text. Returns the numbers of its passages."""
    records = whole(tx, ticket).copy()
    passages = np.flatnonzero(records["seq"] == seq)
    for field in ("start", "length", "tells_time"):
        records[field][passages] = 0
    for number in {int(passage) // _BLOCK for passage in passages}:
        _REPLACE.rows(tx, thread=ticket, number=number, packed=records[number * _BLOCK :][:_BLOCK].tobytes())
    return [int(passage) for passage in passages]
