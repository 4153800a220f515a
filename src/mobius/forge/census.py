"""How much a Forge holds, over all of its projects."""

import json
from collections import Counter
from typing import NamedTuple

from sqlalchemy import func, select

from mobius.store.database import Database
from mobius.store.schema.forge import tickets
from mobius.store.schema.inbox import requests


class Census(NamedTuple):
    tickets: Counter[tuple[str, str]]
    """By phase, and by what they wait for, which is empty where they don't wait."""
    posts: int
    open_requests: int


def census(database: Database) -> Census:
    found, posts = Counter[tuple[str, str]](), 0
    with database.read() as tx:
        for stored, length in tx.execute(select(tickets.c.state, tickets.c.last_seq)):
            state = json.loads(stored)
            found[state["phase"], state["wait"]["reason"] if state["wait"] else ""] += 1
            posts += length
        return Census(found, posts, tx.execute(select(func.count()).where(requests.c.state == "open")).scalar_one())
