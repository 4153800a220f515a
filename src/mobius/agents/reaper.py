"""End every process that an agent or a check started. Some detach, so ending the process group isn't enough.

Each descendant inherits a mark in its environment, and all that bear it are killed when the block ends. Should the
runner die first, a waiting shell sees its stdin close, and runs this file as a program to do the same.
"""

import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

MAX_SWEEPS = 50


@contextmanager
def reaped(inherit: Sequence[int] = ()) -> Iterator[dict[str, str]]:
    """Gives the variable to add to the program's environment. The reaper holds `inherit` until the last has gone."""
    mark, older = f"STARTED_BY_MOBIUS_{os.urandom(8).hex().upper()}", set(psutil.pids())
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read _; exec "$@"', "sh", sys.executable, "-P", __file__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=inherit,
        start_new_session=True,
    ) as standby:
        try:
            yield {mark: "1"}
        finally:
            _reap(mark, older | {standby.pid})
            standby.kill()


def _reap(mark: str, unmarked: Collection[int] = ()) -> None:
    for _ in range(MAX_SWEEPS):  # a process may fork while we sweep
        if not [pid for pid in psutil.pids() if pid not in unmarked and _kill_if_marked(pid, mark)]:
            return


def _kill_if_marked(pid: int, mark: str) -> bool:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if mark in process.environ():
            process.kill()
            return True
    return False


if __name__ == "__main__":
    _reap(sys.argv[1])
