"""The campaign's machines: each a MOBIUS_HOME, a clock, and the processes that run there."""

import json
import multiprocessing
import os
import struct
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from faults import child

DISK_MEGABYTES = 400

_forks = multiprocessing.get_context("forkserver")
_reaping = threading.Lock()  # multiprocessing reads each exit code once, on whichever thread comes first


def preload(*more: str) -> None:
    _forks.set_forkserver_preload([*child.PRELOADED, *more])


class Process:
    def __init__(self, machine: "Machine", name: str, argv: list[str]) -> None:
        self.out = machine.logs / f"{name}.out"
        self._fork = _forks.Process(
            target=child.main, args=(argv, machine.cwd, machine.env, machine.clock, self.out, machine.plants)
        )
        with _reaping:
            self._fork.start()

    @property
    def code(self) -> int | None:
        """None while it runs."""
        with _reaping:
            return self._fork.exitcode

    def wait(self, seconds: float | None = None) -> int | None:
        wait([self._fork.sentinel], seconds)
        return self.code

    def last_said(self, words: str) -> bool:
        """In the error with which it ended."""
        return self.code in (1, 2) and words in self.out.with_suffix(".log").read_text().rpartition("error: ")[2]

    def kill(self) -> bool:
        if self.code is not None:
            return False
        self._fork.kill()
        self.wait()
        return True


@dataclass
class Machine:
    name: str
    cwd: Path
    logs: Path
    env: dict[str, str]
    plants: list[str]

    def __post_init__(self) -> None:
        self.clock = self.logs / f"{self.name}.clock"
        self.clock.write_bytes(bytes(8))

    def set_clock(self, error: float) -> None:
        with self.clock.open("r+b") as file:
            file.write(struct.pack("d", error))

    def start(self, name: str, *argv: object) -> Process:
        return Process(self, name, list(map(str, argv)))

    def ask(self, name: str, *argv: object) -> Any:
        """A short command's JSON, or None if it failed."""
        process = self.start(name, *argv, "--json")
        if process.wait(120) != 0:
            process.kill()
            return None
        return json.loads(process.out.read_text())


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    """Only for a process that has a mount namespace of its own."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MEGABYTES}m", "faults", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    assert disk.is_mount() and os.statvfs(disk).f_blocks * os.statvfs(disk).f_frsize == DISK_MEGABYTES * 2**20
    with (ballast := disk / "ballast").open("wb") as file:
        for step in (2**24, 2**20, 2**12):
            with suppress(OSError):
                while True:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, step)
    try:
        yield
    finally:
        ballast.unlink()
