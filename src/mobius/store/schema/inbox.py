from sqlalchemy import BigInteger, Column, Index, Table, Text

from mobius.store.schema import RowId, metadata

requests = Table(
    "inbox",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("ticket", Text),
    Column("seq", BigInteger),
    Column("subject", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("reasons", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("answered_by", Text),
    Column("created_at", Text, nullable=False),
    Index("inbox_by_state", "state", "project"),
)
