"""Read one project's entries. This is all that a hit needs, so it imports nothing heavy."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, or_, select

from mobius.errors import MobiusError, NotFound
from mobius.memory.records import Entry, State
from mobius.store.prepared import Prepared
from mobius.store.schema.memory import changes, entries
from mobius.text import one_line, storable

_MOST_MATCHES = 2000
"""A word in more entries than this says little, and is followed only to the latest."""

_c = entries.c
_ROWS = select(_c.id, _c.project, _c.echo_id, _c.ticket, _c.state, _c.object, _c.attestation, _c.leaf, _c.origin)
_OURS = _c.project == bindparam("project")
_SEEN = or_(_c.ticket.is_(None), _c.ticket == bindparam("ticket"))
_FOR_QUESTION = Prepared(_ROWS.where(_OURS, _SEEN, _c.question == bindparam("question")))
_REWORDED = Prepared(
    select(_c.project, _c.question).join_from(changes, entries).where(changes.c.question == bindparam("question"))
)
_ANY = Prepared(select(_c.id).where(_OURS).limit(1))


class Row(NamedTuple):
    id: int
    project: str
    echo_id: str
    ticket: str | None
    state: State
    object: str | None
    attestation: str
    leaf: int
    origin: str | None

    def entry(self) -> Entry:
        if self.object is None:
            raise NotFound(f"{self.echo_id} was forgotten.", "Ask the question again with: mobius ask")
        if f'"sha256":"{hashlib.sha256(self.object.encode()).hexdigest()}"' not in self.attestation:
            raise MobiusError(f"{self.echo_id} was altered after it was stored.", "See: mobius ledger audit")
        return Entry.model_validate_json(self.object)


class Shelf(NamedTuple):
    """A project's entries, and the lessons of one of its tickets."""

    tx: Connection
    project: str
    ticket: str | None = None

    def is_empty(self) -> bool:
        return not _ANY.rows(self.tx, project=self.project)

    def for_question(self, question: str) -> list[Row]:
        """In every state, for this key and for those of which it is a confirmed rewording. Latest first."""
        same = {key for project, key in _REWORDED.rows(self.tx, question=question) if project == self.project}
        scope = {"project": self.project, "ticket": self.ticket}
        found = (row for key in same | {question} for row in _FOR_QUESTION.rows(self.tx, question=key, **scope))
        return sorted(map(Row._make, found), key=lambda row: -row.id)

    def like(self, text: str, limit: int) -> list[Row]:
        """Entries in any state that share words with the text, best first."""
        if self.is_empty():
            return []
        from mobius.store.fulltext import Collection

        ranked = [
            number for number, _ in Collection(self.tx, collection(self.project)).best(text, limit, _MOST_MATCHES)
        ]
        rows = {row.id: row for row in self.where(_c.id.in_(ranked)) if row.ticket in (None, self.ticket)}
        return [rows[number] for number in ranked if number in rows and rows[number].object]

    def named(self, echo_id: str) -> Row:
        return _one(self.where(_c.echo_id == _tidy(echo_id)), echo_id)

    def anywhere(self, echo_id: str) -> list[Row]:
        """Its copies in every project, this project's first."""
        rows = list(map(Row._make, self.tx.execute(_ROWS.where(_c.echo_id == _tidy(echo_id)))))
        _one(rows, echo_id)
        return sorted(rows, key=lambda row: row.project != self.project)

    def where(self, *conditions: Any, order: Any = None, limit: int | None = None) -> list[Row]:
        query = _ROWS.where(_c.project == self.project, *conditions).order_by(order).limit(limit)
        return list(map(Row._make, self.tx.execute(query)))


def collection(project: str) -> str:
    return f"memory:{project}"


def _tidy(echo_id: str) -> str:
    return storable(echo_id).strip().upper()


def _one(rows: Iterable[Row], echo_id: str) -> Row:
    for row in rows:
        return row
    raise NotFound(f"Memory has no entry {one_line(storable(echo_id), 50)!r}.", "See them with: mobius memory list")
