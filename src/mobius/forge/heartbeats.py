"""Signs of life from whoever holds a turn."""

import time
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select

from mobius.forge.thread import OpenThread, Thread
from mobius.store.prepared import Prepared
from mobius.store.schema.forge import heartbeats

_OF_TICKET = heartbeats.c.ticket == bindparam("ticket")
_READ = Prepared(select(heartbeats.c.token, heartbeats.c.at, heartbeats.c.seconds).where(_OF_TICKET))
_CLEAR = Prepared(delete(heartbeats).where(_OF_TICKET))
_WRITE = Prepared(insert(heartbeats).inline().values({column.name: bindparam(column.name) for column in heartbeats.c}))


class Heartbeat(NamedTuple):
    token: int
    at: float
    seconds: float
    """How long the present step had run by then."""


def last_beat(thread: Thread) -> Heartbeat | None:
    """Of the turn under way."""
    beats = (Heartbeat(*row) for row in _READ.rows(thread.tx, ticket=thread.id))
    return next((beat for beat in beats if beat.token == thread.state.lease), None)


def beat(thread: OpenThread, token: int, seconds: float) -> None:
    clear_beat(thread)
    _WRITE.rows(thread.tx, ticket=thread.id, token=token, at=time.time(), seconds=seconds)


def clear_beat(thread: OpenThread) -> None:
    _CLEAR.rows(thread.tx, ticket=thread.id)
