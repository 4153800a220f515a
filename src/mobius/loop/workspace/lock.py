"""The one-writer lock. The kernel frees it when the last process that holds it ends, so it is never stale.

The file `lock` is held by the runner and by what it starts. The ticket's folder is held by the runner alone, which
tells a live runner from the remains of a killed one.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mobius.errors import Conflict

PATIENCE = 2.0
"""Seconds: enough for a runner to finish leaving."""
LINGERING = 8.0
"""Seconds: enough for all that a killed runner started to die, on a busy machine."""


def is_locked(folder: Path) -> bool:
    """Whether a runner is at work on the ticket whose private folder this is. A killed one's remains are waited for."""
    deadline = time.monotonic() + LINGERING
    while _is_held(folder / "lock"):
        if _is_held(folder) or time.monotonic() > deadline:
            return True
        time.sleep(0.02)
    return False


@contextmanager
def hold_ticket(folder: Path, refusal: Conflict) -> Iterator[int]:
    with hold(folder, refusal), hold(folder / "lock", refusal, LINGERING) as descriptor:
        yield descriptor


@contextmanager
def hold(path: Path, refusal: Conflict, patience: float | None = None) -> Iterator[int]:
    """Lock a file, or a folder itself, which leaves nothing in it."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + (patience or PATIENCE)
        while not _take(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise refusal
            time.sleep(0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def _is_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _take(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
