"""Bring a database to the schema that this version expects."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from mobius.errors import MobiusError

HEAD = "0001"


def is_current(tx: Connection) -> bool:
    if not (tables := set(inspect(tx).get_table_names())):
        return False
    if not tables >= {"alembic_version", "ledger_leaves"}:
        raise MobiusError("This database holds another program's tables.", "Give Mobius an empty one of its own.")
    found = tx.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
    if found > HEAD:
        raise MobiusError(
            f"This database has format {found}, from a newer Mobius; this one reads up to {HEAD}.", "Upgrade Mobius."
        )
    return bool(found == HEAD)


def upgrade(tx: Connection) -> None:
    # Alembic is slow to import, and is needed only when the schema is behind.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, HEAD)
