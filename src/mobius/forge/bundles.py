"""Git bundles on their way between a ticket's machines. The Forge keeps the bytes, and never looks inside."""

from typing import NamedTuple, Protocol

from sqlalchemy import delete, insert, select

from mobius.errors import NotFound
from mobius.forge.forge import Forge
from mobius.store.schema.access import bundles

PART = 8 * 2**20
"""Bytes."""


class Parcel(NamedTuple):
    tip: str
    parent: str
    """The commit that the receiver must have. Empty in a whole bundle, which holds all from the snapshot on."""
    data: bytes


class Shelf(Protocol):
    """`Bundles`, in process or over HTTP."""

    def put(self, ticket: str, parcel: Parcel) -> None: ...

    def get(self, ticket: str, tip: str | None = None) -> Parcel: ...


class Bundles:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def put(self, ticket: str, parcel: Parcel) -> None:
        """The first bundle from a parent to a tip stands. A whole bundle replaces any earlier whole one."""
        key = {"ticket": ticket, "tip": parcel.tip, "parent": parcel.parent}
        with self._forge.edit(ticket) as thread:
            if self.has(**key):
                return
            if not parcel.parent:
                thread.tx.execute(delete(bundles).filter_by(ticket=ticket, parent=""))
            for part, start in enumerate(range(0, len(parcel.data), PART)):
                thread.tx.execute(insert(bundles), key | {"part": part, "data": parcel.data[start : start + PART]})

    def get(self, ticket: str, tip: str | None = None) -> Parcel:
        """A bundle that leads to `tip`, and the whole one where that does. With no `tip`, the whole one."""
        wanted = {"parent": ""} if tip is None else {"tip": tip}
        first = select(bundles.c.tip, bundles.c.parent).filter_by(ticket=ticket, **wanted).order_by(bundles.c.parent)
        with self._forge.database.read() as tx:
            for found in tx.execute(first.limit(1)).mappings().all():
                parts = select(bundles.c.data).filter_by(ticket=ticket, **found).order_by(bundles.c.part)
                return Parcel(found["tip"], found["parent"], b"".join(tx.scalars(parts)))
        raise NotFound(
            f"The Forge lacks some of the commits of ticket {ticket}.",
            f"Where the ticket was started, make a new invite: mobius invite {ticket} SEAT",
        )

    def has(self, ticket: str, **columns: str) -> bool:
        """Whether there is a bundle with this `tip`, this `parent`, or both."""
        with self._forge.database.read() as tx:
            return tx.scalar(select(bundles.c.tip).filter_by(ticket=ticket, **columns).limit(1)) is not None

    def drop(self, ticket: str) -> None:
        with self._forge.database.write() as tx:
            tx.execute(delete(bundles).filter_by(ticket=ticket))
