"""What each Mobius process of a campaign runs: the real command, with a clock that the campaign can move.

Processes are forked from one that has imported all this, so that starting one again costs little.
"""

import gc
import mmap
import multiprocessing
import os
import sys
import threading
import time
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Self

from faults.plants import PLANTS

PRELOADED = [
    *(f"mobius.cli.{name}" for name in ("main", "run", "report", "results", "seats", "server", "ledger")),
    *(f"mobius.{name}" for name in ("loop.service", "loop.leases", "memory.memory", "remote.worker")),
    *("mobius.server.serving", "mobius.server.hosting", "mobius.store.sqlite", "faults.child"),
]


def main(argv: list[str], cwd: Path, env: dict[str, str], clock: Path, out: Path, plants: list[str]) -> None:
    from mobius.cli.main import run

    gc.freeze()
    threading.Thread(target=_end_with_the_campaign, daemon=True).start()
    for stream, path in (1, out), (2, out.with_suffix(".log")):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if stream == 1 else os.O_APPEND)), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    _follow(clock)
    for plant in plants:
        PLANTS[plant]()
    sys.exit(run(argv))


def _end_with_the_campaign() -> None:
    campaign = multiprocessing.parent_process()
    assert campaign
    campaign.join()
    os._exit(1)


def _follow(clock: Path) -> None:
    """The file holds this machine's error in seconds, as a double."""
    import mobius.text

    with clock.open("rb") as file:
        error = memoryview(mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ)).cast("d")
    true_time = time.time

    class Moved(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> Self:
            return cls.fromtimestamp(time.time(), tz)

    time.time = lambda: true_time() + error[0]
    mobius.text.datetime = Moved
