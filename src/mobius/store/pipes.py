"""LISTEN and NOTIFY for processes that share a SQLite file: each listener keeps a named pipe in one folder."""

import errno
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path


class Pipes:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._name = os.urandom(8).hex()
        self._writer: int | None = None

    def listen(self, deliver: Callable[[str], None]) -> None:
        # A pipe that nobody reads is taken for a dead listener's, so it gets its public name only once it is open.
        draft = self._folder / f".{self._name}"
        os.mkfifo(draft, 0o600)
        reader = os.open(draft, os.O_RDONLY | os.O_NONBLOCK)
        self._writer = os.open(draft, os.O_WRONLY)  # holds off end-of-file until `close`
        os.set_blocking(reader, True)
        draft.rename(self._folder / self._name)

        def relay() -> None:
            with os.fdopen(reader, encoding="utf-8") as lines:
                for line in lines:
                    deliver(line.rstrip("\n"))

        threading.Thread(target=relay, name="mobius-wakeups", daemon=True).start()

    def notify(self, topics: Iterable[str]) -> None:
        for name in os.listdir(self._folder):  # noqa: PTH208 - on the path of every append
            if name != self._name and not name.startswith("."):
                self._send(self._folder / name, topics)

    def close(self) -> None:
        if self._writer is not None:
            (self._folder / self._name).unlink(missing_ok=True)
            os.close(self._writer)
            self._writer = None

    @staticmethod
    def _send(pipe: Path, topics: Iterable[str]) -> None:
        try:
            fd = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:
                pipe.unlink(missing_ok=True)
            return
        with suppress(OSError):  # a full pipe has a listener that is behind already
            for topic in topics:
                os.write(fd, f"{topic}\n".encode())
        os.close(fd)
