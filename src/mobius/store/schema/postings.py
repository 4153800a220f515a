"""PostgreSQL's counterpart of the FTS5 table in `search`."""

from sqlalchemy import DDL, event

from mobius.store.schema.search import collections

# `number` has no index, which would tempt the planner to walk every row in order for a rare term.
_TABLE = "CREATE TABLE fulltext (collection bigint NOT NULL, number bigint NOT NULL, terms tsvector NOT NULL)"
_BY_COLLECTION = "CREATE INDEX fulltext_by_collection ON fulltext (collection)"
# Each term of a query reads the whole list of pending entries, so that is kept at its smallest.
_BY_TERM = "CREATE INDEX fulltext_by_term ON fulltext USING gin (terms) WITH (gin_pending_list_limit = 64)"
for statement in (_TABLE, _BY_COLLECTION, _BY_TERM):
    event.listen(collections, "after_create", DDL(statement).execute_if(dialect="postgresql"))  # type: ignore[no-untyped-call]
