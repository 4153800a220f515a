"""Move a home's Forge from its SQLite file to PostgreSQL."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from mobius.api import Mobius
from mobius.errors import Conflict, NotFound, UsageError
from mobius.ledger.receipts import Checkpoint
from mobius.loop.workspace.lock import is_locked
from mobius.remote.addresses import running
from mobius.store import copying, migrate
from mobius.store.database import open_database
from mobius.store.sqlite import SQLite


class Moved(NamedTuple):
    records: int
    checkpoint: Checkpoint


def move(home: Path, url: str, say: Callable[[str], object] = lambda _: None) -> Moved:
    """The target gets all of it, audited, or nothing. The source is only read, and nobody writes it meanwhile."""
    if not url.strip():
        raise UsageError("There is no database to move to.", "Set MOBIUS_DB=postgresql://USER:PASSWORD@HOST/DATABASE")
    if not (path := home / "mobius.db").is_file():
        raise NotFound(f"There is no {path} to move.", "Set MOBIUS_HOME to the folder that holds it.")
    _require_quiet(home)
    with closing(SQLite(path)) as source, closing(open_database(home, url)) as target:
        mobius = Mobius(home=home, database=target)
        with source.write() as old, target.write() as new:
            if not migrate.is_current(old):
                raise Conflict(f"{path} is in an older format.", "With MOBIUS_DB unset, run once: mobius list")
            target.lock("migration")
            if not copying.is_empty(new):
                raise Conflict("The PostgreSQL database holds records already.", "Make an empty one with: createdb")
            copying.copy_all(old, new, say)
            say("auditing the copy")
            records = mobius.audit().records
        return Moved(records, mobius.ledger.checkpoint())


def _require_quiet(home: Path) -> None:
    """Whatever still ran would go on writing to the file that was left behind."""
    for folder in home.glob("tickets/*"):
        if is_locked(folder):
            raise Conflict(f"Ticket {folder.name} is running.", f"Let it finish, or: mobius pause {folder.name}")
    for server in running(home):
        raise Conflict(f"The server at {server.url} is running.", "Stop it first.")
