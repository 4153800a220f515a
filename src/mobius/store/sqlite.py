"""The embedded database: one file, any number of readers, one writer at a time."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from mobius.store.database import Database, StorageError
from mobius.store.pipes import Pipes

SCRUB_SECONDS = 30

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

    def lock(self, name: str) -> None:
        """A writer here is already the only one."""

    def scrub(self) -> None:
        # `secure_delete` zeroes freed space, but a page that was split or merged can keep stale copies of its rows.
        with self._explained():
            with self.only_writer(), closing(self._connect()) as connection:
                connection.execute("VACUUM")
            deadline = time.monotonic() + SCRUB_SECONDS
            while not self._empty_wal():
                if time.monotonic() > deadline:
                    raise StorageError(
                        f"A reader of {self.path} keeps erased text alive in its write-ahead log.",
                        "Let that program finish, then repeat the command.",
                    )
                time.sleep(0.05)

    def copy_into(self, folder: Path) -> None:
        with self.read() as tx:
            tx.exec_driver_sql("SELECT 1 FROM sqlite_master").all()  # takes the snapshot
            source = tx.connection.driver_connection
            assert source
            with closing(sqlite3.connect(folder / self.path.name)) as copy:
                source.backup(copy)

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

    def _empty_wal(self) -> bool:
        """A short try, so that a long reader doesn't stop the writers too."""
        with self.only_writer(), closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout=200")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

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
            if str(cause).startswith("Could not decode to UTF-8"):  # the driver's own error, which has no code
                raise StorageError(f"{self.path} holds text that isn't UTF-8.", "Restore it from a backup.") from error
            raise
