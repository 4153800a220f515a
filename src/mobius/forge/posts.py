"""A post, as read from a thread."""

import json
from typing import Any, NamedTuple, TypeVar

from mobius.forge.events import EVENTS, Event

MAX_BODY = 1_000_000
"""Characters."""

E = TypeVar("E", bound=Event)


class Post(NamedTuple):
    ticket: str
    seq: int
    kind: str
    author: str
    created_at: str
    facts: str
    """The event as stored, in JSON. Most readers never need it parsed."""
    body: str

    @property
    def event(self) -> Event:
        return self.read(EVENTS[self.kind])

    def read(self, event: type[E]) -> E:
        """The event, where the caller knows its kind."""
        return event.model_validate_json(self.facts)

    def as_json(self) -> dict[str, Any]:
        """The public form: the post's fields and its event's, side by side."""
        return {
            "ticket_id": self.ticket,
            "seq": self.seq,
            "kind": self.kind,
            "author": self.author,
            "body": self.body,
            "created_at": self.created_at,
            **json.loads(self.facts),
        }
