"""The one-writer lock. The kernel frees it when the last process that holds it ends, so it is never stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mobius.errors import Conflict

PATIENCE = 2.0
"""Seconds: enough for a killed runner's agent to die."""


def is_locked(folder: Path) -> bool:
    """Whether a runner is at work on the ticket whose private folder this is."""
    try:
        with (folder / "lock").open("rb") as file:
            return not _take(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


@contextmanager
def hold(path: Path, refusal: Conflict) -> Iterator[int]:
    """Lock a file, or a folder itself, which leaves nothing in it."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + PATIENCE
        while not _take(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise refusal
            time.sleep(0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
