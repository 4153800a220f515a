from sqlalchemy import BigInteger, Column, Index, LargeBinary, Table, Text

from mobius.store.schema import RowId, metadata

# What the council does outside any ticket. Inside one, its rulings are posts.
entries = Table(
    "council_log",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("body", Text, nullable=False),  # JSON; the ledger holds only its salted hash
    Column("salt", LargeBinary, nullable=False),
    Column("leaf", BigInteger, nullable=False),
    Index("council_log_by_kind", "kind", "id"),
)
