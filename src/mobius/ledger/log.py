"""Add to the log: one insert, with no lock, key or fsync of its own. `Ledger.checkpoint` does the rest, in batches."""

from sqlalchemy import Connection, bindparam, insert

from mobius.ledger.merkle import leaf_hash
from mobius.store.prepared import Prepared
from mobius.store.schema.ledger import leaves

_ADD = Prepared(insert(leaves).values(hash=bindparam("hash")).returning(leaves.c.id))


def record(tx: Connection, data: bytes) -> int:
    """Log `data` by its hash, in the caller's transaction, and return the leaf's id.

    The caller keeps the id and whatever rebuilds `data`, and gives the audit a source that yields both.
    """
    return int(_ADD.rows(tx, hash=leaf_hash(data))[0][0])
