from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text

from mobius.store.schema import RowId, metadata

entries = Table(
    "memory_entries",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("project", Text, nullable=False),
    Column("echo_id", Text, nullable=False),
    Column("ticket", Text),  # the only ticket that sees a lesson, until it is merged
    Column("question", Text),  # a hash of the question, its context and its jurisdiction; erased with the object
    Column("state", Text, nullable=False),
    Column("object", Text),  # canonical JSON
    Column("attestation", Text, nullable=False),  # the leaf's data
    Column("leaf", BigInteger, nullable=False),
    Column("origin", Text),  # the receipt with which it was pulled from another node
    Index("memory_by_id", "echo_id", "project", unique=True),
    Index("memory_by_question", "project", "question"),
    Index("memory_in_order", "project", "id"),
    Index("memory_by_ticket", "ticket"),
)

# What happened to an entry after it was stored, each as a signed leaf.
changes = Table(
    "memory_changes",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("entry", BigInteger, ForeignKey("memory_entries.id"), nullable=False, index=True),
    Column("attestation", Text, nullable=False),
    Column("leaf", BigInteger, nullable=False),
    Column("question", Text, index=True),  # of a confirmed rewording, hashed as an entry's is
)

# Answers that wait in the inbox.
drafts = Table(
    "memory_drafts",
    metadata,
    Column("request", BigInteger, primary_key=True, autoincrement=False),
    Column("ticket", Text, index=True),
    Column("draft", Text, nullable=False),
)
