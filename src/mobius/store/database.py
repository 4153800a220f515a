"""Transactions, the same on either database."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from mobius.errors import MissingExtra, MobiusError, UsageError
from mobius.store import migrate
from mobius.store.wakeups import Wakeups


class StorageError(MobiusError):
    """The database can't be reached or written just now, so try again later.

    The transaction changed nothing, unless a connection broke during its commit. Then it may be stored, whole.
    """


class _Current(threading.local):
    tx: Connection | None = None
    topics: set[str]


class Database(ABC):
    """A `read` or `write` inside a `write` on the same thread joins it, so operations compose into one transaction."""

    def __init__(self) -> None:
        self._current = _Current()
        self.wakeups = Wakeups(self._listen)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        if self._current.tx is not None:
            yield self._current.tx
            return
        with self._reading() as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        current = self._current
        if current.tx is not None:
            yield current.tx
            return
        topics = current.topics = set()
        with self._writing(topics) as tx:
            current.tx = tx
            try:
                yield tx
            finally:
                current.tx = None
        for topic in topics:
            self.wakeups.deliver(topic)

    @property
    def in_write(self) -> bool:
        """Whether this thread is inside a `write`."""
        return self._current.tx is not None

    def notify(self, topic: str) -> None:
        """Inside a `write`: wake the topic's subscribers, in every process, once it commits."""
        self._current.topics.add(topic)

    def migrate(self) -> None:
        with self.read() as tx:
            if migrate.is_current(tx):
                return
        with self.write() as tx:
            self.lock("migration")
            migrate.upgrade(tx)

    @abstractmethod
    def lock(self, name: str) -> None:
        """Inside a `write`: wait for any other transaction that holds this name, and hold it until this one ends."""

    @abstractmethod
    def scrub(self) -> None:
        """After a `write` that erased something: remove the old bytes from the files, as far as the database can."""

    @abstractmethod
    def copy_into(self, folder: Path) -> None:
        """Write one consistent snapshot there, without holding up writers."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _reading(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _writing(self, topics: set[str]) -> AbstractContextManager[Connection]:
        """Commit, and tell other processes of the topics that the set holds by then."""

    @abstractmethod
    def _listen(self) -> None:
        """Start delivering other processes' topics to `wakeups`."""


def open_database(home: Path, url: str | None = None) -> Database:
    """The database that `url` or `MOBIUS_DB` names, or else the SQLite file in `home`."""
    database: Database
    if url := (url or os.environ.get("MOBIUS_DB", "")).strip():
        database = _postgres(url)
    else:
        from mobius.store.sqlite import SQLite

        database = SQLite(home / "mobius.db")
    try:
        database.migrate()
    except BaseException:
        database.close()
        raise
    return database


def _postgres(url: str) -> Database:
    if not url.startswith(("postgresql://", "postgres://")):
        raise UsageError(
            "The database's URL doesn't start with postgresql://.",
            "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE. For SQLite, unset MOBIUS_DB.",
        )
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise MissingExtra("postgres", "PostgreSQL") from None
    from mobius.store.postgres import Postgres

    return Postgres(url)
