from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from mobius.store.schema import RowId, metadata

# A leaf gets its id when it is recorded, and its position in the tree later, so that writers never wait on the tree.
leaves = Table(
    "ledger_leaves",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("hash", LargeBinary, nullable=False),
    Column("position", BigInteger),
)
unplaced = leaves.c.position.is_(None)
Index("ledger_unplaced", leaves.c.id, sqlite_where=unplaced)

# The root of every complete subtree, single leaves included, numbered from 0 in the order of their completion.
nodes = Table(
    "ledger_nodes",
    metadata,
    Column("id", RowId, primary_key=True, autoincrement=False),
    Column("hash", LargeBinary, nullable=False),
)

# One row, made with the first key. The checkpoint can be behind `size`: a head is committed before it is signed.
head = Table(
    "ledger_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("size", BigInteger, nullable=False),
    Column("checkpoint", Text, nullable=False),
)

# Public halves only. From version 2 on, a key signs for the one before it, and that statement has a leaf.
keys = Table(
    "ledger_keys",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),
    Column("signature", Text),
    Column("leaf", BigInteger),
)
