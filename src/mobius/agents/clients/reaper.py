"""End every process that a client started. Clients detach their shells, so ending the process group isn't enough.

Each descendant inherits a mark in its environment. This file, run as a program, waits for its stdin to close, which
happens however the runner ends, and then kills all that bear the mark.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

MAX_SWEEPS = 50


@contextmanager
def reaped(inherit: Sequence[int] = ()) -> Iterator[dict[str, str]]:
    """Gives the variable to add to the client's environment. The reaper holds `inherit` until the last has gone."""
    mark = f"STARTED_BY_MOBIUS_{os.urandom(8).hex().upper()}"
    with subprocess.Popen(
        [sys.executable, "-P", __file__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=inherit,
        start_new_session=True,
    ):
        yield {mark: "1"}


def _sweep(mark: str) -> bool:
    import psutil

    found = False
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if mark in process.environ():
                process.kill()
                found = True
    return found


if __name__ == "__main__":
    sys.stdin.buffer.read()
    for _ in range(MAX_SWEEPS):  # a process may fork while we sweep
        if not _sweep(sys.argv[1]):
            break
