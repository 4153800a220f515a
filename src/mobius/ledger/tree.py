"""The stored tree. Any root or proof is one query for O(log n) nodes."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from sqlalchemy import Connection, bindparam, insert, select, update

from mobius.ledger import merkle
from mobius.ledger.keys import RESTORE
from mobius.ledger.merkle import NotVerified, Subtree
from mobius.store.prepared import Prepared
from mobius.store.schema.ledger import head, leaves, nodes, unplaced

BATCH = 5_000
"""Leaves placed in one transaction: few enough that other writers barely wait."""

_SIZE = Prepared(select(head.c.size))
_UNPLACED = Prepared(select(leaves.c.id, leaves.c.hash).where(unplaced).order_by(leaves.c.id).limit(bindparam("limit")))
_PLACE = update(leaves).where(leaves.c.id == bindparam("leaf")).values(position=bindparam("at"))


def size(tx: Connection) -> int:
    return next((int(size) for (size,) in _SIZE.rows(tx)), 0)


def has_unplaced(tx: Connection) -> bool:
    return bool(_UNPLACED.rows(tx, limit=1))


def place(tx: Connection) -> int:
    """Give the next batch of recorded leaves their positions, and count them. The caller holds the ledger's lock."""
    if not (batch := _UNPLACED.rows(tx, limit=BATCH)):
        return 0
    old = size(tx)
    completed = merkle.grow(old, _hashes(tx, merkle.subtrees(0, old)), [leaf for _, leaf in batch])
    first = _node_id(0, old)
    tx.execute(insert(nodes), [{"id": id, "hash": node} for id, node in enumerate(completed, first)])
    tx.execute(_PLACE, [{"leaf": id, "at": position} for position, (id, _) in enumerate(batch, old)])
    tx.execute(update(head).values(size=old + len(batch)))
    return len(batch)


def roots(tx: Connection, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
    """The hash of the node over each range of leaves."""
    parts = [merkle.subtrees(start, end) for start, end in ranges]
    found = iter(_hashes(tx, chain.from_iterable(parts)))
    return [next(found) if len(part) == 1 else merkle.root_of([next(found) for _ in part]) for part in parts]


def _hashes(tx: Connection, subtrees: Iterable[Subtree]) -> list[bytes]:
    ids = [_node_id(level, last) for level, last in subtrees]
    names, query = _some_nodes(len(ids))
    found = dict(query.rows(tx, **dict(zip(names, ids, strict=True)))) if ids else {}
    hashes = [node for id in ids if isinstance(node := found.get(id), bytes)]
    if len(hashes) < len(ids):
        raise NotVerified("Part of the ledger's tree is missing.", RESTORE)
    return hashes


def _node_id(level: int, last: int) -> int:
    # n leaves complete 2n - popcount(n) subtrees; leaf n follows them, and then its ancestors.
    return 2 * last - last.bit_count() + level


@cache
def _some_nodes(count: int) -> tuple[list[str], Prepared]:
    names = [f"n{n}" for n in range(count)]
    return names, Prepared(select(nodes).where(nodes.c.id.in_([bindparam(name) for name in names])))
