"""Tell waiters that something changed. A wake-up is a hint: the waiter always reads again."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mobius.errors import MobiusError


class Wakeups:
    """The subscribers of one process. `listen` is called once, to start hearing from other processes."""

    def __init__(self, listen: Callable[[], None]) -> None:
        self._listen: Callable[[], None] | None = listen
        self._lock = threading.Lock()
        self._subscribers: defaultdict[str, set[Callable[[], object]]] = defaultdict(set)

    @contextmanager
    def subscribed(self, topic: str, wake: Callable[[], object]) -> Iterator[None]:
        """Subscribe first and read second, so that no change falls between. `wake` may run on any thread."""
        with self._lock:
            if self._listen:
                self._listen()
                self._listen = None
            self._subscribers[topic].add(wake)
        try:
            yield
        finally:
            with self._lock:
                self._subscribers[topic].discard(wake)
                if not self._subscribers[topic]:
                    del self._subscribers[topic]

    def deliver(self, topic: str) -> None:
        with self._lock:
            waiting = list(self._subscribers.get(topic, ()))
        for wake in waiting:
            # A waiter that can't read just now must neither end the listener nor make a stored write look failed.
            with suppress(MobiusError):
                wake()

    def deliver_all(self) -> None:
        """For when wake-ups may have been missed."""
        with self._lock:
            topics = list(self._subscribers)
        for topic in topics:
            self.deliver(topic)
