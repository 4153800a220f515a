"""Calls that may hang on the network, where the caller must stay free."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from mobius.store.database import StorageError

T = TypeVar("T")


def in_background(call: Callable[[], T]) -> Future[T]:
    """On a daemon thread: an executor's would keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="mobius-request", daemon=True).start()
    return future


def patiently(
    call: Callable[[], T],
    cancelled: threading.Event | None = None,
    say: Callable[[str], None] = lambda _: None,
    seconds: float | None = None,
) -> T:
    """Repeat a call for as long as the Forge is away, or for about `seconds`."""
    start, delay, cancelled = time.monotonic(), 0.0, cancelled or threading.Event()
    while True:
        try:
            return call()
        except StorageError as error:
            if not delay:
                say(f"{error.cause} {error.fix} Mobius keeps trying.")
            delay = min(delay * 2 or 0.25, 5)
            if (seconds is not None and time.monotonic() - start > seconds) or cancelled.wait(delay):
                raise
