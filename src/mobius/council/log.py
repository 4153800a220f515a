"""The audit trail of what the council does outside a ticket: rulings, admissions, archives and the hive's settings."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, insert, select

from mobius.forge.leaves import body_digest
from mobius.ledger import log
from mobius.records import Record
from mobius.secrets import redact
from mobius.store.database import Database
from mobius.store.schema.council import entries
from mobius.text import storable, timestamp

EVERY_PROJECT = ""


class Entry(Record):
    id: int
    kind: str
    created_at: str
    summary: str
    details: dict[str, Any]


def record(
    database: Database, kind: str, summary: str, details: Mapping[str, Any], project: str = EVERY_PROJECT
) -> None:
    body = json.dumps({"summary": _redacted(summary), "details": _redacted(details)})
    row = {"kind": kind, "project": storable(project), "created_at": timestamp(), "body": body}
    salt = os.urandom(16)
    with database.write() as tx:
        tx.execute(insert(entries), row | {"salt": salt, "leaf": log.record(tx, _leaf(salt=salt, **row))})


def recent(database: Database, project: str, limit: int) -> list[Entry]:
    """Newest first."""
    query = select(entries).where(entries.c.project.in_((project, EVERY_PROJECT))).order_by(entries.c.id.desc())
    with database.read() as tx:
        rows = tx.execute(query.limit(max(0, min(limit, 100_000)))).all()
    return [Entry(id=row.id, kind=row.kind, created_at=row.created_at, **json.loads(row.body)) for row in rows]


def audit_source(tx: Connection) -> Iterator[tuple[int, bytes, str]]:
    for row in tx.execute(select(entries).order_by(entries.c.id)):
        yield row.leaf, _leaf(row.kind, row.project, row.created_at, row.body, row.salt), f"council record {row.id}"


def _leaf(kind: str, project: str, created_at: str, body: str, salt: bytes) -> bytes:
    return "\0".join(("council", kind, created_at, body_digest(salt, f"{project}\0{body}").hex())).encode()


def _redacted(value: Any) -> Any:
    """Text by text: redacting the finished JSON could break it."""
    if isinstance(value, str):
        return redact(storable(value))
    if isinstance(value, Mapping):
        return {key: _redacted(item) for key, item in value.items()}
    return [_redacted(item) for item in value] if isinstance(value, list | tuple) else value
