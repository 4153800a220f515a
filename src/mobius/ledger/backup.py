"""A copy of the database, its keys and the user's settings, laid out as a home of its own."""

import shutil
import tempfile
from pathlib import Path

from mobius.errors import MobiusError, UsageError
from mobius.home import private_folder
from mobius.ledger.keys import FOLDER, KeyLost, sync
from mobius.ledger.ledger import Ledger
from mobius.ledger.merkle import NotVerified
from mobius.ledger.receipts import Checkpoint

KEPT = (f"{FOLDER}/[!.]*", "tls/*.pem", "*.yaml", "council/*.json", "rules/**/*")
"""Beside the database: the keys, and what the user has set. Workspaces and caches stay behind."""


def back_up(ledger: Ledger, folder: Path) -> Checkpoint:
    """Safe while loops run. The folder appears whole or not at all. Return a checkpoint that the copy covers."""
    folder = folder.expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists already, and a backup replaces nothing.", "Name a new or empty folder.")
    try:
        checkpoint = ledger.checkpoint()
    except (KeyLost, NotVerified) as error:  # a damaged home is the one most in need of a copy
        _copy(ledger, folder)
        raise MobiusError(f"{error.cause} All that is there was copied to {folder}.", error.fix) from error
    _copy(ledger, folder)
    return checkpoint


def _copy(ledger: Ledger, folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mobius-backup-", dir=folder.parent) as scratch:
            draft = private_folder(Path(scratch, "home"))
            _fill(ledger, draft)
            draft.rename(folder)
        sync(folder.parent)
    except OSError as error:
        raise MobiusError(
            f"The backup to {folder} failed: {error.strerror or error}.", "Check that place and its free space."
        ) from error


def _fill(ledger: Ledger, draft: Path) -> None:
    # The database comes first: a key is on disk before it is pinned, so every key in the snapshot is there to copy.
    ledger.database.copy_into(draft)
    for file in (path for pattern in KEPT for path in ledger.home.glob(pattern) if path.is_file()):
        copy = draft / file.relative_to(ledger.home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    for path in (*draft.rglob("*"), draft):
        path.chmod(0o700 if path.is_dir() else 0o600)
        sync(path)
