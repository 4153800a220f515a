"""Erase a record of the council's log, and leave a ledger that still verifies."""

import json
from typing import Literal

from sqlalchemy import Connection, func, select, update

from mobius.council import log
from mobius.errors import Conflict, NotFound
from mobius.forge.forget import FORGOTTEN
from mobius.forge.leaves import Tombstone
from mobius.ledger.ledger import Ledger
from mobius.ledger.signatures import Signature
from mobius.records import Record
from mobius.store.database import Database
from mobius.store.schema.council import entries
from mobius.store.schema.inbox import requests
from mobius.text import one_line


class Proof(Record):
    digest: str
    signed: Signature


class Erased(Record):
    """What stands in place of a record's body."""

    summary: Literal["[forgotten]"] = "[forgotten]"
    details: Proof


def forget(database: Database, ledger: Ledger, record: int) -> None:
    """Repeating it is harmless, and finishes one that was cut short."""
    with database.write() as tx:
        database.lock("hive")
        row = tx.execute(select(entries).where(entries.c.id == record)).first() if 0 < record < 2**63 else None
        if row is None:
            raise NotFound(f"The council's log has no record {record}.", "See the records with: mobius council log")
        if record == tx.scalar(select(func.max(entries.c.id)).where(entries.c.kind == "hive")):
            raise Conflict(f"Record {record} holds the hive's settings.", "Change them first: mobius council hive")
        if row.salt:
            digest = log.digest(row.salt, row.project, row.body)
            signed = ledger.sign(Tombstone.kind, log.leaf(row.kind, row.created_at, digest))
            body = Erased(details=Proof(digest=digest, signed=signed)).model_dump_json()
            tx.execute(update(entries).where(entries.c.id == record).values(body=body, salt=b""))
            _erase_in_inbox(tx, row.project, json.loads(row.body)["summary"].partition(": ")[2])
            log.record(database, Tombstone.kind, f"Record {record} was erased.", {}, row.project)
    database.scrub()
    ledger.checkpoint()


def _erase_in_inbox(tx: Connection, project: str, subject: str) -> None:
    """Nobody can approve what they can no longer read, so an open request is withdrawn."""
    outside_tickets = requests.c.ticket.is_(None), requests.c.kind == "action", requests.c.project == project
    for request in tx.execute(select(requests).where(*outside_tickets)).all():
        if one_line(request.text.removeprefix("edit "), log.SUBJECT) == subject:
            state = "withdrawn" if request.state == "open" else request.state
            erased = {"text": FORGOTTEN, "reasons": FORGOTTEN, "subject": "", "state": state}
            tx.execute(update(requests).where(requests.c.id == request.id), erased)
