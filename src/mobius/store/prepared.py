"""Statements for hot paths."""

from typing import Any

from sqlalchemy import ClauseElement, Connection


class Prepared:
    """A Core statement compiled once per database and run on the driver's cursor, at a tenth of `execute`'s cost.

    Every value is a `bindparam` or a constant, and is text, a number or bytes. Rows are plain tuples.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, tx: Connection, /, **values: object) -> list[Any]:
        sql, constants = self._compiled.get(tx.dialect.name) or self._compile(tx)
        cursor = tx.connection.cursor()
        cursor.execute(sql, constants | values)
        return list(cursor.fetchall()) if cursor.description else []

    def _compile(self, tx: Connection) -> tuple[str, dict[str, Any]]:
        by_name = type(tx.dialect)(paramstyle="named") if tx.dialect.positional else tx.dialect  # type: ignore[call-arg]
        compiled = self._statement.compile(dialect=by_name)
        self._compiled[tx.dialect.name] = str(compiled), dict(compiled.params or {})
        return self._compiled[tx.dialect.name]
