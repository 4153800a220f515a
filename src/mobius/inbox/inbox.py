"""Store requests for a person, and their answers. The owner of each kind of request applies the answer."""

from collections.abc import Callable, Mapping
from typing import Literal

from sqlalchemy import ColumnElement, Connection, insert, select, update

from mobius.errors import Conflict, NotFound, UsageError
from mobius.records import Record
from mobius.secrets import redact
from mobius.store.database import Database
from mobius.store.schema.forge import tickets
from mobius.store.schema.inbox import requests
from mobius.text import storable, timestamp

Kind = Literal["question", "turn", "finding", "action", "knowledge"]
RequestState = Literal["open", "approved", "rejected", "answered", "withdrawn", "used"]

INBOX = "inbox"
"""The wake-up topic for any change to the inbox."""


class Request(Record):
    id: int
    kind: Kind
    project: str
    ticket: str | None
    seq: int | None
    """The post that `text` comes from, so that forgetting the post reaches this copy."""
    subject: str
    """The owner's own key for what is asked: a cycle, a finding's id, a hash of a command."""
    text: str
    reasons: str
    state: RequestState
    answer: str
    answered_by: str | None
    created_at: str


class Inbox:
    def __init__(self, database: Database, owners: Mapping[Kind, Callable[[Request], object]]) -> None:
        """An owner is called with the answered request, in the transaction that stores the answer."""
        self._database = database
        self._owners = owners

    def ask(
        self,
        kind: Kind,
        text: str,
        *,
        project: str,
        subject: str,
        reasons: str = "",
        ticket: str | None = None,
        seq: int | None = None,
    ) -> Request:
        """Open a request, or return the one that is already open on this subject."""
        with self._database.write() as tx:
            self._database.lock(f"inbox:{kind}:{project}:{subject}:{ticket}")
            for request in self.find(kind=kind, project=project, ticket=ticket, subject=subject):
                return request
            texts = {"text": redact(storable(text)), "reasons": redact(storable(reasons)), "answer": ""}
            row = {"kind": kind, "project": project, "ticket": ticket, "seq": seq, "subject": subject, **texts}
            stored = tx.execute(
                insert(requests).returning(requests), row | {"state": "open", "created_at": timestamp()}
            )
            self._database.notify(INBOX)
            return Request(**stored.mappings().one())

    def find(
        self,
        state: RequestState = "open",
        *,
        kind: Kind | None = None,
        project: str | None = None,
        ticket: str | None = None,
        subject: str | None = None,
    ) -> list[Request]:
        """Oldest first. A filter left at None matches everything."""
        filters = {"state": state, "kind": kind, "project": project, "ticket": ticket, "subject": subject}
        return self._select(*(requests.c[name] == value for name, value in filters.items() if value is not None))

    def get(self, id: int) -> Request:
        for request in self._select(requests.c.id == id) if 0 < id < 2**62 else ():
            return request
        raise NotFound(f"The inbox has no request {id}.", "See what waits with: mobius inbox")

    def approve(self, id: int, by: str = "you") -> Request:
        return self._decide(id, "approved", by)

    def reject(self, id: int, by: str = "you") -> Request:
        return self._decide(id, "rejected", by)

    def answer(self, id: int, text: str, by: str = "you") -> Request:
        if self.get(id).kind != "question":
            raise UsageError(f"Request {id} is not a question.", f"Use: mobius inbox approve {id}, or reject {id}")
        if not text.strip():
            raise UsageError("The answer is empty.", f"To go on without one: mobius inbox reject {id}")
        return self._decide(id, "answered", by, redact(storable(text)))

    def move(self, id: int, old: RequestState, new: RequestState, **columns: str) -> bool:
        """Change a request's state if it is still `old`. Of several callers, exactly one gets True."""
        change = update(requests).where(requests.c.id == id, requests.c.state == old).values(state=new, **columns)
        with self._database.write() as tx:
            self._database.notify(INBOX)
            return tx.execute(change).rowcount == 1

    def _decide(self, id: int, state: RequestState, by: str, answer: str = "") -> Request:
        with self._database.write() as tx:
            self._lock_as_its_owner(tx, self.get(id))
            request = self.get(id)
            if not self.move(id, "open", state, answer=answer, answered_by=by):
                raise Conflict(f"Request {id} was {request.state} already.", "See what waits with: mobius inbox")
            request = self.get(id)
            if owner := self._owners.get(request.kind):
                owner(request)
            return request

    def _lock_as_its_owner(self, tx: Connection, request: Request) -> None:
        """An owner that withdraws a request holds its own lock first. In the other order, the two would deadlock."""
        if request.kind == "knowledge":
            self._database.lock("memory")
        elif request.ticket:
            tx.execute(select(tickets.c.key).where(tickets.c.id == request.ticket).with_for_update(key_share=True))

    def _select(self, *conditions: ColumnElement[bool]) -> list[Request]:
        with self._database.read() as tx:
            rows = tx.execute(select(requests).where(*conditions).order_by(requests.c.id)).mappings()
            return [Request(**row) for row in rows]
