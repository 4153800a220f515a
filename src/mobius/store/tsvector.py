"""Lists of row ids by term, kept by PostgreSQL's text search. Terms arrive ready made, so no parser of its own runs."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection, text

from mobius.store.prepared import Prepared

_ADD = Prepared(
    text("""INSERT INTO fulltext (collection, number, terms)
            VALUES (:collection, :row, array_to_tsvector(string_to_array(:terms, ' ')))""")
)
_LISTS = Prepared(
    text("""SELECT array_to_string(ARRAY(SELECT number FROM fulltext WHERE terms @@ CAST(quote_literal(term) AS tsquery)
                                         ORDER BY number DESC LIMIT :most), ' ')
            FROM unnest(string_to_array(:terms, ' ')) WITH ORDINALITY AS asked (term, place) ORDER BY place""")
)
_DELETE = Prepared(
    text("""DELETE FROM fulltext WHERE collection = :collection AND number >> :shift = ANY(CAST(:numbers AS bigint[]))
            RETURNING length(terms)""")
)
_ALL = text("SELECT collection, number, array_to_string(tsvector_to_array(terms), ' ') FROM fulltext ORDER BY 1, 2")


def add(tx: Connection, collection: int, row: int, terms: Iterable[str]) -> None:
    _ADD.rows(tx, collection=collection, row=row, terms=_prefixed(collection, terms))


def lists(tx: Connection, collection: int, terms: Sequence[str], most: int) -> list[str]:
    return [rows for (rows,) in _LISTS.rows(tx, terms=_prefixed(collection, terms), most=most)]


def remove(tx: Connection, collection: int, numbers: Sequence[int], shift: int) -> list[int]:
    return [count for (count,) in _DELETE.rows(tx, collection=collection, numbers=list(numbers), shift=shift)]


def purge(tx: Connection) -> None:
    """Only VACUUM can, and it runs outside a transaction: see `Postgres.scrub`."""


def export(tx: Connection) -> Iterator[tuple[int, int, list[str]]]:
    for collection, row, terms in tx.execute(_ALL, execution_options={"yield_per": 1000}):
        yield collection, row, [term.partition("x")[2] for term in terms.split(" ")]


def _prefixed(collection: int, terms: Iterable[str]) -> str:
    return " ".join(f"{collection}x{term}" for term in terms)
