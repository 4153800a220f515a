from sqlalchemy import BigInteger, Column, Float, Integer, LargeBinary, Table, Text

from mobius.store.schema import metadata

# An invite is a token whose one use is to make a seat's token.
tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),  # SHA-256 of the secret, which is never stored
    Column("name", Text, nullable=False, index=True),
    Column("role", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("ticket", Text),
    Column("created_at", Text, nullable=False),
    Column("expires", Float),
    Column("revoked_at", Text),
    Column("redeemed_by", Text),  # the digest of the token that an invite made
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("digest", LargeBinary, primary_key=True),  # of the token and the key
    Column("ticket", BigInteger, nullable=False),
    Column("seq", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# In parts, since neither database takes a value much over a gigabyte.
bundles = Table(
    "bundles",
    metadata,
    Column("ticket", Text, primary_key=True),
    Column("tip", Text, primary_key=True),
    Column("parent", Text, primary_key=True),  # the commit that its receiver must have; empty where it needs none
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)
