"""Git bundles on their way between a ticket's machines. The Forge keeps the bytes, and never looks inside."""

from typing import NamedTuple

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


class Bundles:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def put(self, ticket: str, parcel: Parcel) -> None:
        """The first bundle from a parent to a tip stands. A whole bundle replaces any earlier whole one."""
        key = {"ticket": ticket, "tip": parcel.tip, "parent": parcel.parent}
        with self._forge.edit(ticket) as thread:
            if thread.tx.scalar(select(bundles.c.tip).filter_by(**key).limit(1)):
                return
            if not parcel.parent:
                thread.tx.execute(delete(bundles).filter_by(ticket=ticket, parent=""))
            for part, start in enumerate(range(0, len(parcel.data), PART)):
                thread.tx.execute(insert(bundles), key | {"part": part, "data": parcel.data[start : start + PART]})

    def get(self, ticket: str, tip: str, whole: bool = False) -> Parcel:
        """Where both kinds lead to `tip`, `whole` chooses."""
        with self._forge.database.read() as tx:
            if not (parents := self.parents(ticket, tip)):
                raise NotFound(
                    f"The Forge has no bundle that leads to commit {tip[:12]} of ticket {ticket}.",
                    f"Where the ticket was started, make a new invite: mobius invite {ticket} SEAT",
                )
            parent = min(parents) if whole else max(parents)
            parts = select(bundles.c.data).filter_by(ticket=ticket, tip=tip, parent=parent).order_by(bundles.c.part)
            return Parcel(tip, parent, b"".join(tx.scalars(parts)))

    def parents(self, ticket: str, tip: str) -> list[str]:
        with self._forge.database.read() as tx:
            return list(tx.scalars(select(bundles.c.parent).filter_by(ticket=ticket, tip=tip, part=0)))

    def drop(self, ticket: str) -> None:
        with self._forge.database.write() as tx:
            tx.execute(delete(bundles).filter_by(ticket=ticket))
