"""Lists of row ids by term, kept by SQLite's FTS5."""

import json
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection, text

from mobius.store.prepared import Prepared
from mobius.store.schema.search import collections

_CREATE = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS fulltext "
    "USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)",
    "CREATE VIRTUAL TABLE IF NOT EXISTS fulltext_postings USING fts5vocab(fulltext, instance)",
)
_ADD = Prepared(text("INSERT INTO fulltext (rowid, terms) VALUES (:row, :terms)"))
_DELETE = Prepared(text("INSERT INTO fulltext (fulltext, rowid, terms) VALUES ('delete', :row, :terms)"))
_OPTIMIZE = Prepared(text("INSERT INTO fulltext (fulltext) VALUES ('optimize')"))
_LISTS = Prepared(
    text("""SELECT (SELECT group_concat(rowid & :mask, ' ') FROM
                       (SELECT rowid FROM fulltext WHERE fulltext MATCH asked.value ORDER BY rowid DESC LIMIT :most))
            FROM json_each(:terms) AS asked ORDER BY asked.key""")
)
_HELD = Prepared(
    text("""SELECT doc, group_concat(term, ' '), count(*) FROM fulltext_postings
            WHERE term >= :low AND term < :high AND (doc & :mask) >> :shift IN (SELECT value FROM json_each(:numbers))
            GROUP BY doc ORDER BY doc""")
)
_ALL = text("SELECT doc, group_concat(term, ' ') FROM fulltext_postings GROUP BY doc ORDER BY doc")
_ROW_BITS = 42
_MASK = (1 << _ROW_BITS) - 1


def create_in_cache(tx: Connection) -> None:
    """A cache of its own has no migrations to make the index."""
    collections.create(tx, checkfirst=True)
    for statement in _CREATE:
        tx.exec_driver_sql(statement)


def add(tx: Connection, collection: int, row: int, terms: Iterable[str]) -> None:
    # With its collection in each term, a search never walks another collection's lists.
    prefix = f" {collection}x"
    _ADD.rows(tx, row=collection << _ROW_BITS | row, terms=prefix + prefix.join(terms))


def lists(tx: Connection, collection: int, terms: Sequence[str], most: int) -> list[str]:
    asked = json.dumps([f'"{collection}x{term}"' for term in terms], ensure_ascii=False)
    return [rows or "" for (rows,) in _LISTS.rows(tx, terms=asked, most=most, mask=_MASK)]


def remove(tx: Connection, collection: int, numbers: Sequence[int], shift: int) -> list[int]:
    # A table without content must be told a row's terms. Its own lists are the one source that can't disagree.
    span = {"low": f"{collection}x", "high": f"{collection}y"}
    held = _HELD.rows(tx, numbers=json.dumps(numbers), mask=_MASK, shift=shift, **span)
    for row, terms, _ in held:
        _DELETE.rows(tx, row=row, terms=terms)
    return [count for _, _, count in held]


def purge(tx: Connection) -> None:
    """Removed terms stay in the index's segments until those are rewritten."""
    # One segment alone is taken for optimal, whatever it holds, so a second is made first.
    _ADD.rows(tx, row=0, terms="0x")
    _DELETE.rows(tx, row=0, terms="0x")
    _OPTIMIZE.rows(tx)


def export(tx: Connection) -> Iterator[tuple[int, int, list[str]]]:
    for row, terms in tx.execute(_ALL):
        yield row >> _ROW_BITS, row & _MASK, [term.partition("x")[2] for term in terms.split(" ")]
