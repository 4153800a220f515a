"""Add to the log."""

import hashlib

from sqlalchemy import Connection, bindparam, insert

from mobius.store.prepared import Prepared
from mobius.store.schema.ledger import leaves

_ADD = Prepared(insert(leaves).values(hash=bindparam("hash")).returning(leaves.c.id))


def record(tx: Connection, data: bytes) -> int:
    """Log `data` by its hash, in the caller's transaction, and return the leaf's id."""
    return int(_ADD.rows(tx, hash=hashlib.sha256(b"\0" + data).digest())[0][0])
