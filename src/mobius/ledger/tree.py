"""The stored tree. Any root or proof is one query for O(log n) nodes."""

from collections.abc import Sequence
from functools import cache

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
    first = _node_id(Subtree(0, old + 1))
    tx.execute(insert(nodes), [{"id": id, "hash": node} for id, node in enumerate(completed, first)])
    tx.execute(_PLACE, [{"leaf": id, "at": position} for position, (id, _) in enumerate(batch, old)])
    tx.execute(update(head).values(size=old + len(batch)))
    return len(batch)


def roots(tx: Connection, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
    """The hash of the node over each range of leaves."""
    parts = [merkle.subtrees(start, end) for start, end in ranges]
    found = iter(_hashes(tx, [subtree for part in parts for subtree in part]))
    return [merkle.root_of([next(found) for _ in part]) for part in parts]


def _hashes(tx: Connection, subtrees: Sequence[Subtree]) -> list[bytes]:
    ids = {f"n{n}": _node_id(subtree) for n, subtree in enumerate(subtrees)}
    found = dict(_some_nodes(len(ids)).rows(tx, **ids)) if ids else {}
    if not all(isinstance(found.get(id), bytes) for id in ids.values()):
        raise NotVerified("Part of the ledger's tree is missing.", RESTORE)
    return [found[id] for id in ids.values()]


def _node_id(subtree: Subtree) -> int:
    # n leaves complete 2n - popcount(n) subtrees; the next leaf follows them, and then its ancestors.
    before = subtree.end - 1
    return 2 * before - before.bit_count() + subtree.level


@cache
def _some_nodes(count: int) -> Prepared:
    return Prepared(select(nodes).where(nodes.c.id.in_([bindparam(f"n{n}") for n in range(count)])))
