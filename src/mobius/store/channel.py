"""Wake-ups between the processes that share a PostgreSQL database, over one LISTEN/NOTIFY channel."""

import os
import select
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import Any

import psycopg
from psycopg import sql

from mobius.store.wakeups import Wakeups

RETRY = 0.25
"""Seconds between attempts to reconnect."""
_TOPICS_TO_A_MESSAGE = 50  # a message holds 8,000 bytes


class Channel:
    def __init__(self, connect: Callable[[], psycopg.Connection[Any]], wakeups: Wakeups) -> None:
        self._connect = connect
        self._wakeups = wakeups
        self._name = os.urandom(8).hex()
        self._open: socket.socket | None = None

    def commit(self, driver: psycopg.Connection[Any], topics: Collection[str]) -> None:
        """A transaction that notifies holds a server-wide lock until it is on disk, so the notice follows the commit.

        Both go in one message, which the server carries out whole even if this process dies.
        """
        listed, step = list(topics), _TOPICS_TO_A_MESSAGE
        messages = ("\n".join([self._name, *listed[start : start + step]]) for start in range(0, len(listed), step))
        notices = (sql.SQL("NOTIFY mobius, {}").format(message) for message in messages)
        driver.execute(sql.SQL("; ").join([sql.SQL("COMMIT"), *notices]), prepare=False)

    def listen(self) -> None:
        self._open, closed = socket.socketpair()
        relay = threading.Thread(target=self._relay, args=(self._listener(), closed), name="mobius-wakeups")
        relay.daemon = True
        relay.start()

    def close(self) -> None:
        if self._open:
            self._open.close()

    def _listener(self) -> psycopg.Connection[Any] | None:
        with suppress(psycopg.Error):
            driver = self._connect()
            driver.execute("LISTEN mobius")
            return driver
        return None

    def _relay(self, driver: psycopg.Connection[Any] | None, closed: socket.socket) -> None:
        with closed:
            while True:
                if driver:
                    with closing(driver), suppress(psycopg.Error):
                        self._hear(driver, closed)
                if _readable(closed.fileno(), seconds=RETRY):
                    return
                if driver := self._listener():
                    self._wakeups.deliver_all()  # whatever was said meanwhile is lost

    def _hear(self, driver: psycopg.Connection[Any], closed: socket.socket) -> None:
        while True:
            for notice in driver.notifies(timeout=0):
                sender, *topics = notice.payload.split("\n")
                for topic in topics if sender != self._name else ():
                    self._wakeups.deliver(topic)
            if closed.fileno() in _readable(driver.fileno(), closed.fileno()):
                return


def _readable(*descriptors: int, seconds: float | None = None) -> list[int]:
    """With poll, since select refuses the high descriptors of a server that has many connections."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds and seconds * 1000)]
