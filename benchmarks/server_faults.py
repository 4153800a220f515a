"""Two workers take turns through one server while requests and answers are dropped, and workers are cut down.

The faults are injected in the workers' HTTP client. A worker that is cut down keeps only what it had on disk.
"""

import random
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Row, main
from mobius import Agent, Budget, Handoff, Job, Mobius, Reply, Usage
from mobius.agents.base import Turn
from mobius.remote import invites
from mobius.remote.client import Client
from mobius.remote.failures import Unreachable
from mobius.remote.link import Link
from mobius.remote.worker import Worker
from mobius.server.context import Service
from mobius.server.listening import listen
from mobius.server.serving import serving

CYCLES = 130
DROPS = 0.4
KILLS = 0.06
"""The share of requests that meet each."""


class Killed(BaseException):
    pass


class Hurried(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        return super().wait(min(timeout or 0, 0.002))


class Counting(Agent):
    reports_cost = reports_tokens = True

    def __init__(self) -> None:
        self.paid: list[int] = []

    def take_turn(self, turn: Turn) -> Reply:
        self.paid.append(turn.cycle)
        if turn.cycle < CYCLES:
            with (turn.folder / "work.txt").open("a") as work:
                print(turn.cycle, file=work)
        handoff = Handoff(status="done" if turn.cycle >= CYCLES - 1 else "continue", report=f"Added line {turn.cycle}.")
        return Reply(handoff=handoff, usage=Usage(cost=1, tokens=1))


def measure(data: Path | None) -> list[Row]:
    faults: Counter[str] = Counter()
    agent, chance, request = Counting(), random.Random(1), Client.request

    def faulty(client: Client, *args: str, **options: Any) -> Any:
        roll, mortal = chance.random(), threading.current_thread().name.startswith("worker")
        if roll > DROPS + KILLS * mortal:
            return request(client, *args, **options)
        if chance.random() < 0.5:  # it was carried out
            request(client, *args, **options)
        faults["drops" if roll <= DROPS else "kills"] += 1
        raise Unreachable("Dropped.") if roll <= DROPS else Killed

    def keep_working(folder: Path) -> None:
        while True:
            try:
                Worker(Link.open(folder), cancelled=Hurried()).work(agent)
            except Killed:
                continue
            return

    with tempfile.TemporaryDirectory() as scratch, patch("mobius.server.guard.BURST", 10**6):
        (project := Path(scratch, "project")).mkdir()
        (project / "work.txt").touch()
        with Mobius(project, home=Path(scratch, "home")) as mobius:
            listener, budget = listen(mobius.home, port=0), Budget(cycles=CYCLES)
            mobius.tickets.open(Job("Add lines", ["a=remote", "b=remote"], check="true", ticket="t", budget=budget))
            with serving(Service(mobius), listener), ThreadPoolExecutor(2, "worker") as pool:
                made = {seat: str(invites.invite(mobius, "t", seat, listener.address).invite) for seat in "ab"}
                folders = [Link.join(Path(scratch, seat), text, lambda _: None).folder for seat, text in made.items()]
                with patch.object(Client, "request", faulty):
                    list(pool.map(keep_working, folders))
            mobius.tickets.merge("t")
            recorded = [post.as_json()["cycle"] for post in mobius.tickets.log("t") if post.kind == "turn"]
            cost = mobius.forge.state("t").spent.cost
        lines = [int(line) for line in (project / "work.txt").read_text().split()]
    cycles = list(range(1, CYCLES + 1))
    whole = agent.paid == recorded == cycles and lines == cycles[:-1] and cost == CYCLES
    what = (
        f"{CYCLES} turns by workers, with {faults['drops']:,} dropped requests or answers and {faults['kills']} kills"
    )
    found = (
        "none lost or doubled" if whole else f"{len(agent.paid)} paid for, {len(recorded)} recorded, {len(lines)} lines"
    )
    return [Row(what, found, "", "0 in 1,000", whole and faults.total() >= 1000)]


if __name__ == "__main__":
    main(measure)
