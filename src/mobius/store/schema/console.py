from sqlalchemy import Column, Float, Table, Text

from mobius.store.schema import metadata

# A row begins as a sign-in link, which has no key, and its one use makes it a session.
console_sessions = Table(
    "console_sessions",
    metadata,
    Column("digest", Text, primary_key=True),  # SHA-256 of the link's or the cookie's secret, which is never stored
    Column("key", Text),  # the same, of the secret that writes need
    Column("host", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("expires", Float, nullable=False),
)
