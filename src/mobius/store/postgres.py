"""The shared database: any number of writers, on any number of machines, kept apart by row and advisory locks."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Integer, create_engine, exc

from mobius.errors import MobiusError, UsageError
from mobius.store.channel import Channel
from mobius.store.database import Database, StorageError

Driver = psycopg.Connection[Any]

POOL, OVERFLOW = 20, 10
"""Connections that a process keeps once it has needed them, and how many more it may open for a moment."""

# A server that vanishes without a word is noticed within half a minute. The URL can override each of these.
_DEFAULTS = {
    "application_name": "mobius",
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SESSION = """SELECT current_setting('server_encoding'), set_config('jit', 'off', false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)"""
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# The time limit frees the locks of a replica that froze or was cut off.
_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2min'"

_REACH = "Check that it is running, and the address and password in MOBIUS_DB."
_FIXES = {  # by SQLSTATE, or its class
    "25006": "Point MOBIUS_DB at the primary server.",
    "25P03": "Try again.",
    "40": "Try again.",
    "42501": "Make the role in MOBIUS_DB the owner of its database.",
    "53100": "Free some disk space on its machine, then try again.",
    "53": "Check its limits, such as max_connections.",
    "XX": "Check its log and its disk.",
}


class Postgres(Database):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._settings: dict[str, Any] = _DEFAULTS | _parsed(url) | {"client_encoding": "utf8"}
        self.name = _name(self._settings)
        self._channel = Channel(self._connect, self.wakeups)
        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=POOL,
            max_overflow=OVERFLOW,
            pool_use_lifo=True,
            use_native_hstore=False,
            hide_parameters=True,
        )
        # Or else the value of a LIMIT would be cast to 32 bits.
        self._engine.dialect.colspecs = {**self._engine.dialect.colspecs, Integer: Integer}

    def lock(self, name: str) -> None:
        assert self._current.tx
        number = int.from_bytes(hashlib.sha256(f"mobius:{name}".encode()).digest()[:8], signed=True)
        _driver(self._current.tx).execute("SELECT pg_advisory_xact_lock(%s::bigint)", [number])

    def scrub(self) -> None:
        """Old rows become unreachable. Their bytes last until the space is reused, and in the write-ahead log."""
        with self._explained(), closing(self._connect()) as driver:
            driver.execute("VACUUM posts, inbox, memory_entries, memory_changes, memory_drafts, fulltext, embeddings")

    def copy_into(self, folder: Path) -> None:
        """As a SQLite file, so that a backup needs no server to be read or audited."""
        from mobius.store.copying import copy_all
        from mobius.store.sqlite import SQLite

        with closing(SQLite(folder / "mobius.db")) as copy:
            copy.migrate()
            with self.read() as source, copy.write() as target:
                copy_all(source, target)
        (folder / "mobius.lock").unlink()
        (folder / "wakeups").rmdir()

    def close(self) -> None:
        self._channel.close()
        self._engine.dispose()

    def _connect(self) -> Driver:
        # In autocommit mode the driver sends nothing of its own, so each BEGIN and COMMIT is the one written here.
        driver = psycopg.connect(autocommit=True, **self._settings)
        driver.prepared_max = 500
        [(encoding, *_)] = driver.execute(_SESSION)
        if encoding != "UTF8":
            driver.close()
            raise MobiusError(
                f"{self.name} has the encoding {encoding}, which can't hold every text.",
                "Make a database with: createdb --encoding UTF8 --template template0 NAME",
            )
        return driver

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        with self._explained(), self._begun(_READ) as tx:
            yield tx
            _driver(tx).execute("COMMIT")  # a rollback would make the driver drop its prepared statements

    @contextmanager
    def _writing(self, topics: set[str]) -> Iterator[Connection]:
        with self._explained(), self._begun(_WRITE) as tx:
            yield tx
            driver = _driver(tx)
            if driver.info.transaction_status == TransactionStatus.INERROR:  # COMMIT would roll back, and not say so
                raise StorageError(f"{self.name} refused a statement, and so its whole transaction.", "Try again.")
            try:
                self._channel.commit(driver, topics)
            except psycopg.Error:
                self.wakeups.deliver_all()  # it may have been stored
                raise

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        tx = self._engine.connect()
        try:
            try:
                _driver(tx).execute(begin.encode())
            except psycopg.OperationalError:  # the server has restarted since this connection was last used
                tx.invalidate()
                tx.close()
                self._engine.pool.dispose()
                tx = self._engine.connect()
                _driver(tx).execute(begin.encode())
            yield tx
        finally:
            _release(tx)

    def _listen(self) -> None:
        self._channel.listen()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError:
            raise StorageError(f"Every connection to {self.name} is busy.", "Try again.") from None
        except (exc.DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, exc.DBAPIError) else error
            assert isinstance(cause, psycopg.Error)
            if isinstance(cause, psycopg.DataError) and "NUL" in str(cause):
                raise UsageError("A name or a query holds a NUL character.", "Remove it.") from None
            state = cause.sqlstate or ""
            fix = _FIXES.get(state) or _FIXES.get(state[:2])
            if not fix and not isinstance(cause, psycopg.OperationalError):
                raise
            said = (cause.diag.message_primary or str(cause)).partition("\n")[0].rstrip(".")
            raise StorageError(f"{self.name} can't be used: {said}.", fix or _REACH) from None


def _driver(tx: Connection) -> Driver:
    return cast(Driver, tx.connection.driver_connection)


def _release(tx: Connection) -> None:
    """End whatever is unfinished. A connection that can't is thrown away, which ends it too."""
    try:
        if not (tx.closed or tx.invalidated):
            _driver(tx).rollback()
    except psycopg.Error:
        tx.invalidate()
    finally:
        tx.close()


def _parsed(url: str) -> dict[str, Any]:
    """Neither the URL nor the driver's complaint is repeated, since both can hold the password."""
    fix = "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with @ / ? % in a password as %40 %2F %3F %25."
    try:
        settings = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        raise UsageError("The PostgreSQL URL can't be read.", fix) from None
    # An unescaped @ or / in a password leaves a part of it in one of these.
    host, port, database = (str(settings.get(name, "")) for name in ("host", "port", "dbname"))
    if "@" in host + database or port.strip("0123456789,"):
        raise UsageError("The PostgreSQL URL can't be read.", fix)
    return settings


def _name(settings: dict[str, Any]) -> str:
    place = ":".join(str(settings[part]) for part in ("host", "port") if part in settings) or "this machine"
    return " ".join(filter(None, ["The PostgreSQL database", settings.get("dbname"), "on", place]))
