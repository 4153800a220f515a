"""What is worked out from threads. All of it can be made again from the posts."""

from sqlalchemy import BigInteger, Column, Index, LargeBinary, Table, Text, text

from mobius.store.schema import RowId, metadata
from mobius.store.schema.forge import posts

collections = Table(
    "fulltext_collections",
    metadata,
    Column("key", RowId, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("documents", BigInteger, nullable=False),
    Column("terms", BigInteger, nullable=False),  # in all its documents together
)

# The `fulltext` table itself differs by database, so only the migration declares it.

# How far each reader of a thread has got.
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("ticket", BigInteger, primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Packed records of a thread's passages, in blocks, so that ranking reads them all at once.
outlines = Table(
    "outlines",
    metadata,
    Column("ticket", BigInteger, primary_key=True),
    Column("block", BigInteger, primary_key=True),
    Column("records", LargeBinary, nullable=False),
)

embeddings = Table(
    "embeddings",
    metadata,
    Column("ticket", BigInteger, primary_key=True),
    Column("passage", BigInteger, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

# What insights have noticed about a post, under a key by which a later post can find it.
marks = Table(
    "marks",
    metadata,
    Column("ticket", BigInteger, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("other", BigInteger, nullable=False),  # a second post that it concerns, or 0
    sqlite_with_rowid=False,
)

# A briefing finds people's notes without passing over Mobius's own. A query must use these very words.
USERS_NOTE = text("kind = 'note' AND author != 'mobius'")
Index("users_notes", posts.c.ticket, posts.c.seq, sqlite_where=USERS_NOTE)
