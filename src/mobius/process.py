"""Run a program so that it can't outlive us, its time-out, or a limit on its output."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

MAX_OUTPUT = 64 * 2**20
"""Bytes, of stdout and stderr together."""
SLICE = 2**20
LINES_PER_SLICE = 20_000
"""Only a flood has more. Its latest lines are heard, and `Finished.stdout` has them all."""

Ending = Literal["exited", "timeout", "flooded", "cancelled"]

# The shell leaves a watchdog in the new process group and becomes the program. The watchdog reads a pipe whose other
# end only we hold, so it wakes when we die, however we die, and ends the group.
_GUARDED = '( read _ </dev/fd/"$1"; kill -9 0 ) </dev/null >/dev/null 2>&1 & shift; exec "$@"'


@dataclass(frozen=True)
class Finished:
    ending: Ending
    exit_code: int
    stdout: str
    stderr: str
    seconds: float


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str = "",
    timeout: float | None = None,
    merge_stderr: bool = False,
    inherit: Sequence[int] = (),
    cancelled: threading.Event | None = None,
    on_line: Callable[[str], None] | None = None,
) -> Finished:
    """A program that isn't found exits 127. `on_line` hears each line of stdout as it comes."""
    # Files, not pipes: a background child would hold a pipe open after the program ends.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        start, lines = time.monotonic(), _Lines(out, on_line)
        ending: Ending = "exited"
        with guarded(argv, cwd, env, inherit, stdin=given, stdout=out, stderr=out if merge_stderr else err) as child:
            # A blocking wait on a thread notices the end at once, where a timed wait would poll for it.
            waiter = threading.Thread(target=child.wait, daemon=True)
            waiter.start()
            while ending == "exited" and _alive_after(waiter, 0.05):
                lines.deliver()
                if cancelled and cancelled.is_set():
                    ending = "cancelled"
                elif timeout is not None and time.monotonic() - start >= timeout:
                    ending = "timeout"
                elif _size(out) + _size(err) > MAX_OUTPUT:
                    ending = "flooded"
        if _size(out) + _size(err) > MAX_OUTPUT:
            return Finished("flooded", child.returncode, _tail(out, 4000), _tail(err, 4000), time.monotonic() - start)
        while lines.deliver() and ending == "exited":
            pass
        return Finished(ending, child.returncode, _tail(out), _tail(err), time.monotonic() - start)


@contextmanager
def guarded(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    inherit: Sequence[int] = (),
    *,
    stdin: IO[bytes] | int,
    stdout: IO[bytes] | int,
    stderr: IO[bytes] | int,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program in a process group of its own, which ends with the block or with this process."""
    watched, held = os.pipe()
    try:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDED, "sh", str(watched), *argv],
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=(watched, *inherit),
            start_new_session=True,
        )
        try:
            yield child
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
    finally:
        os.close(watched)
        os.close(held)


def _alive_after(thread: threading.Thread, seconds: float) -> bool:
    thread.join(seconds)
    return thread.is_alive()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], limit: int = MAX_OUTPUT) -> str:
    size = _size(file)
    return os.pread(file.fileno(), min(size, limit), max(size - limit, 0)).decode(errors="replace")


class _Lines:
    """Follows a file that another process is writing."""

    def __init__(self, file: IO[bytes], on_line: Callable[[str], None] | None) -> None:
        self._file, self._on_line, self._offset = file, on_line, 0
        self._unfinished = bytearray()

    def deliver(self) -> bool:
        """A slice at a time, so that a flood can't keep the caller from its limits. False once nothing is new."""
        if not self._on_line:
            return False
        new = os.pread(self._file.fileno(), SLICE, self._offset)
        self._offset += len(new)
        self._unfinished += new
        if b"\n" in new:
            whole, _, self._unfinished = self._unfinished.rpartition(b"\n")
            for line in whole.splitlines()[-LINES_PER_SLICE:]:
                self._on_line(line.decode(errors="replace"))
        return bool(new)
