"""The embedded database: one file, any number of readers, one writer at a time."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from mobius.store.database import Database, StorageError
from mobius.store.pipes import Pipes

_STORAGE_FAULTS = {
    sqlite3.SQLITE_FULL: "Free some disk space, then try again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, then try again.",
    sqlite3.SQLITE_CANTOPEN: "Check MOBIUS_HOME, its permissions and its free space.",
    sqlite3.SQLITE_READONLY: "Check MOBIUS_HOME and its permissions.",
    sqlite3.SQLITE_BUSY: "Close the other program that holds it open, then try again.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: "Restore it from a backup.",
}


class SQLite(Database):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._pipes = Pipes(path.with_name("wakeups"))
        self._thread_lock = threading.Lock()
        self._lock_file = os.open(path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
        self._engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        with self._explained(), self.only_writer():
            self._writer = self._engine.connect()
            self._writer.exec_driver_sql("PRAGMA journal_mode=WAL")
            self._writer.commit()

    def close(self) -> None:
        self._pipes.close()
        with self.only_writer():  # closing the last connection checkpoints the WAL
            self._writer.close()
            self._engine.dispose()
        os.close(self._lock_file)

    @contextmanager
    def only_writer(self) -> Iterator[None]:
        """SQLite before 3.51.3 can lose a commit when two connections write and checkpoint a WAL at once."""
        with self._thread_lock:
            fcntl.flock(self._lock_file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._lock_file, fcntl.LOCK_UN)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON")
        return connection

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        with self._explained(), self._engine.connect() as tx:
            tx.connection.cursor().execute("BEGIN")
            yield tx

    @contextmanager
    def _writing(self, topics: set[str]) -> Iterator[Connection]:
        with self._explained(), self.only_writer(), self._writer.begin():
            self._writer.connection.cursor().execute("BEGIN IMMEDIATE")
            yield self._writer
        if topics:
            self._pipes.notify(topics)

    def _listen(self) -> None:
        self._pipes.listen(self.wakeups.deliver)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if fix := _STORAGE_FAULTS.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF):
                raise StorageError(f"{self.path} can't be used: {cause}.", fix) from error
            raise
