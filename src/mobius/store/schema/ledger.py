from sqlalchemy import Column, LargeBinary, Table

from mobius.store.schema import RowId, metadata

leaves = Table(
    "ledger_leaves",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("hash", LargeBinary, nullable=False),
)
