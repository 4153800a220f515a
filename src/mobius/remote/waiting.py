"""Wait for wake-ups on an event loop, holding no thread."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar, TypeVarTuple

from mobius.store.database import Database

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Bell:
    """Rung from any thread. A ring that comes while its owner is reading is kept for the next `wait`."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._rung = asyncio.Event()

    def ring(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._rung.set)

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        self._rung.clear()


class Waiters:
    """Every waiter of one server, so that a graceful stop can release them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._bells: set[Bell] = set()
        self.stopping = False
        """Once it is set, a waiter answers with what it has."""

    @contextmanager
    def listening(self, *topics: str) -> Iterator[Bell]:
        """Listen first and read second, so that no change falls between."""
        bell = Bell()
        with ExitStack() as stack:
            for topic in topics:
                stack.enter_context(self._database.wakeups.subscribed(topic, bell.ring))
            self._bells.add(bell)
            stack.callback(self._bells.discard, bell)
            yield bell

    def stop(self) -> None:
        self.stopping = True
        self.ring()

    def ring(self) -> None:
        for bell in list(self._bells):
            bell.ring()


async def in_thread(function: Callable[[*Ts], T], *args: *Ts) -> T:
    """For short calls of the core, which is synchronous. Their pool is not the one that slow routes can fill."""
    return await asyncio.get_running_loop().run_in_executor(None, function, *args)
