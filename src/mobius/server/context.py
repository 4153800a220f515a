"""What the routes share."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, cast

from fastapi import Depends, Query, Request

from mobius.api import Mobius
from mobius.forge.access import Access
from mobius.memory.panel import models_from_specs
from mobius.remote.desk import Desk
from mobius.remote.waiting import Bell, Waiters
from mobius.server.guard import Grants, bearer
from mobius.server.posting import Posting

MAX_WAIT = 300
"""Seconds. A longer wait is cut to this."""
MAX_SEQ = 2**53


class Service:
    """All that one server holds in memory. None of it has to outlive the process, or be shared with a replica."""

    def __init__(self, mobius: Mobius, agents: Sequence[str] = ()) -> None:
        self.mobius = mobius
        self.models = models_from_specs(agents) if agents else {}
        self.access = Access(mobius.forge)
        self.grants = Grants(self.access)
        self.waiters = Waiters(mobius.database)
        self.posting = Posting(mobius.forge)
        self.attending: set[tuple[str, str]] = set()
        """The tickets and seats whose workers haven't yet been told of the ticket's end."""

    def on_revocation(self) -> None:
        """In this order, so that a woken waiter asks the database."""
        self.grants.clear()
        self.waiters.ring()


def service_of(request: Request) -> Service:
    return cast(Service, request.app.state.service)


def desk_of(request: Request) -> Desk:
    return Desk(service_of(request).mobius, request.auth)


async def _desk(request: Request) -> Desk:
    return desk_of(request)


Caller = Annotated[Desk, Depends(_desk)]
TicketId = Annotated[str, Query(max_length=64)]
After = Annotated[int, Query(ge=0, le=MAX_SEQ, description="A post's seq. 0 is before the first.")]
Wait = Annotated[float, Query(ge=0, allow_inf_nan=False, description=f"Seconds, of which at most {MAX_WAIT} count.")]


class Watch:
    """One request's wait for a ticket to change."""

    def __init__(self, request: Request, bell: Bell, seconds: float) -> None:
        self._request = request
        self._service = service_of(request)
        self._bell = bell
        self._deadline = time.monotonic() + seconds

    async def changed(self, at_most: float = MAX_WAIT) -> bool:
        """True means read again, and False that the wait is over. Raises if the token was revoked meanwhile."""
        left = self._deadline - time.monotonic()
        if left <= 0 or self._service.waiters.stopping:
            return False
        await self._bell.wait(min(left, at_most))
        await self._service.grants.of(bearer(self._request.scope))
        return True


@contextmanager
def watching(request: Request, ticket: str, seconds: float) -> Iterator[Watch]:
    with service_of(request).waiters.listening(f"ticket:{ticket}") as bell:
        yield Watch(request, bell, seconds)
