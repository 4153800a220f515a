"""Copy every record from one database to another, of either kind, with its ids."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, func, insert, select

from mobius.store.postings import postings
from mobius.store.schema import whole_schema

_BATCH = 1000
_LARGE = {"bundles"}  # a row can hold megabytes


def is_empty(tx: Connection) -> bool:
    return not any(tx.execute(select(table).limit(1)).first() for table in whole_schema().sorted_tables)


def copy_all(source: Connection, target: Connection, say: Callable[[str], object] = lambda _: None) -> None:
    """The target has the schema, and no rows."""
    for table in whole_schema().sorted_tables:
        batch = 1 if table.name in _LARGE else _BATCH
        found = source.execute(select(table), execution_options={"yield_per": batch})
        for number, rows in enumerate(found.mappings().partitions(batch)):
            if number % 100 == 0:
                say(f"copying {table.name}" + (f", from row {number * batch:,}" if number else ""))
            target.execute(insert(table), [dict(row) for row in rows])
        if target.dialect.name == "postgresql":
            _continue_numbering(target, table)
    for collection, row, terms in postings(source).export(source):
        postings(target).add(target, collection, row, terms)
    if target.dialect.name == "postgresql":
        target.exec_driver_sql(f"ANALYZE fulltext, {', '.join(whole_schema().tables)}")


def _continue_numbering(tx: Connection, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        tx.execute(select(func.setval(sequence, func.max(column))))
