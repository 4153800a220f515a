"""Who is signed in to the console. It is in the database, for any replica to serve, and only as hashes."""

import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, insert, select, true, update

from mobius.forge.access import REVOKED, Unauthorized, digest, new_secret
from mobius.store.database import Database
from mobius.store.schema.console import console_sessions as sessions
from mobius.text import storable

LINK_SECONDS = 10 * 60
SESSION_SECONDS = 30 * 24 * 3600


class Secrets(NamedTuple):
    """A browser sends a cookie to every port of a host, so whatever else listens there may learn it.

    A write therefore needs the key too, which the browser keeps for the console's own origin.
    """

    cookie: str
    key: str


class Session(NamedTuple):
    digest: str
    key: str
    project: str

    def may_write(self, key: str) -> bool:
        return digest(key) == self.key


class Sessions:
    """`host` is a Host header, with its port. A link or a session is good under no other name."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def link(self, host: str, project: str) -> str:
        """The secret of a sign-in link."""
        secret, now = new_secret(), time.time()
        row = {"digest": digest(secret), "host": host.lower(), "project": project, "expires": now + LINK_SECONDS}
        with self._database.write() as tx:
            tx.execute(delete(sessions).where(sessions.c.expires < now))
            tx.execute(insert(sessions), row)
        return secret

    def sign_in(self, link: str, host: str) -> Secrets:
        made = Secrets(new_secret(), new_secret())
        session = {"digest": digest(made.cookie), "key": digest(made.key), "expires": time.time() + SESSION_SECONDS}
        with self._database.write() as tx:
            if tx.execute(update(sessions).where(_live(link, host), sessions.c.key.is_(None)).values(session)).rowcount:
                return made
        raise Unauthorized("This link was used already, or has expired.", "Make a new one with: mobius web")

    def find(self, cookie: str, host: str) -> Session | None:
        query = select(sessions.c.digest, sessions.c.key, sessions.c.project)
        with self._database.read() as tx:
            row = tx.execute(query.where(_live(cookie, host), sessions.c.key.is_not(None))).first()
        return Session(*row) if row else None

    def end(self, session: Session | None = None) -> None:
        """One session, or every session and unused link. Open pages stop at once."""
        with self._database.write() as tx:
            tx.execute(delete(sessions).where(sessions.c.digest == session.digest if session else true()))
            self._database.notify(REVOKED)


def _live(secret: str, host: str) -> ColumnElement[bool]:
    named = (sessions.c.digest == digest(secret)) & (sessions.c.host == storable(host).lower())
    return named & (sessions.c.expires > time.time())
