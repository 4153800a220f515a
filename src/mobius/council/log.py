"""The audit trail of what the council does outside a ticket: rulings, admissions, archives and the hive's settings."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, insert, select

from mobius.forge.leaves import Tombstone, body_digest
from mobius.ledger import log
from mobius.records import Record
from mobius.secrets import redact
from mobius.store.database import Database
from mobius.store.schema.council import entries
from mobius.text import storable, timestamp

EVERY_PROJECT = ""
SUBJECT = 200
"""Characters of a command that a ruling's summary keeps."""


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
    data = leaf(kind, row["created_at"], digest(salt, row["project"], body))
    with database.write() as tx:
        tx.execute(insert(entries), row | {"salt": salt, "leaf": log.record(tx, data)})


def recent(database: Database, project: str, limit: int) -> list[Entry]:
    """Newest first."""
    query = select(entries).where(entries.c.project.in_((project, EVERY_PROJECT))).order_by(entries.c.id.desc())
    with database.read() as tx:
        rows = tx.execute(query.limit(max(0, min(limit, 100_000)))).all()
    return [Entry(id=row.id, kind=row.kind, created_at=row.created_at, **json.loads(row.body)) for row in rows]


def audit_source(tx: Connection) -> Iterator[tuple[int, bytes, str]]:
    from mobius.council.forget import Erased
    from mobius.ledger.audit import AuditFailed
    from mobius.ledger.keys import pinned

    for row in tx.execute(select(entries).order_by(entries.c.id)).all():
        name = f"council record {row.id}"
        if row.salt:
            yield row.leaf, leaf(row.kind, row.created_at, digest(row.salt, row.project, row.body)), name
            continue
        try:
            erased = Erased.model_validate_json(row.body).details
        except ValidationError:
            raise AuditFailed(name, "has lost its salt") from None
        data = leaf(row.kind, row.created_at, erased.digest)
        if erased.signed.key not in map(str, pinned(tx)) or not erased.signed.covers(Tombstone.kind, data):
            raise AuditFailed(name, "was erased with no signed tombstone")
        yield row.leaf, data, name


def digest(salt: bytes, project: str, body: str) -> str:
    return body_digest(salt, f"{project}\0{body}").hex()


def leaf(kind: str, created_at: str, digest: str) -> bytes:
    return "\0".join(("council", kind, created_at, digest)).encode()


def _redacted(value: Any) -> Any:
    """Text by text: redacting the finished JSON could break it."""
    if isinstance(value, str):
        return redact(storable(value))
    if isinstance(value, Mapping):
        return {key: _redacted(item) for key, item in value.items()}
    return [_redacted(item) for item in value] if isinstance(value, list | tuple) else value
