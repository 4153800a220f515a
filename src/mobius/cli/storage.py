"""`storage`."""

import os
from base64 import b64encode

from cyclopts import App

from mobius.cli.output import Json, progress, show, show_json
from mobius.home import default_home
from mobius.text import plural

app = App(name="storage", help="Move the Forge to PostgreSQL.")


@app.command
def move(url: str | None = None, /, *, json: Json = False) -> None:
    """Copy the SQLite Forge in MOBIUS_HOME, or a backup there, into an empty PostgreSQL database. The file is kept.

    Parameters
    ----------
    url
        The database. By default MOBIUS_DB, which keeps its password off the command line.
    """
    from mobius.remote import moving

    records, checkpoint = moving.move(default_home(), url or os.environ.get("MOBIUS_DB", ""), progress)
    root = b64encode(checkpoint.root).decode()
    if json:
        return show_json({"records": records, "size": checkpoint.size, "root": root})
    show(f"Moved and audited {plural(records, 'record')}. The ledger's root is {root}")
    progress("From now on, set MOBIUS_DB wherever Mobius runs. Without it, a command still uses the old file.")
