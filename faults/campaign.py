"""Keep the users busy, inject faults until there have been enough, let everything finish, and gather the history."""

import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

from faults.history import History, read_files, read_threads
from faults.machines import filled
from faults.proxy import MISHAPS, Mishap
from faults.site import Site
from faults.users import Correspondents, Owner, orders

LANES = ("", "b", "ab")
"""A ticket runs in each at all times, with these seats remote."""
SECONDS_TO_FINISH = 180
SECONDS_TO_A_FAULT = 10
"""On average. A campaign that is slower than this ends early."""
AUDITED_CHECKPOINTS = 8

_PATHS = (
    "/api/posts",
    "/api/turns",
    "/api/turns/claim",
    "/api/turns/hand-off",
    "/api/turns/c",
    "/api/bundles",
    "/api/",
)
_CLOCK_ERRORS = (0, 0, 0, -90, 90, -3 * 3600, 3 * 3600, -400 * 86400, 400 * 86400)


class Campaign:
    """The seed fixes the sequence of faults. Just where each one lands also depends on the machine's timing."""

    def __init__(self, stack: ExitStack, folder: Path, seed: int, postgres: bool, disks: bool, plants: list[str]):
        self.injected = Counter[str]()
        self.history = History()
        self._seed = seed
        self._site = Site(stack, folder, postgres, disks, plants, self._count)
        self._owners: dict[int, Owner] = {}
        self._enough, self._given_up, self._over = threading.Event(), threading.Event(), threading.Event()

    def run(self, faults: int, say: Callable[[str], None]) -> None:
        site = self._site
        people = Correspondents(site.proxy.url, site.token, self.history, self._given_up)
        with ThreadPoolExecutor(16) as pool:
            try:
                serving = pool.submit(site.keep_serving, self._over)
                users: list[Future[None]] = [pool.submit(self._lane, lane) for lane in range(len(LANES))]
                pool.submit(people.open_thread).result(SECONDS_TO_FINISH)
                users += [pool.submit(people.write, name, self._enough) for name in ("first", "second")]
                users.append(pool.submit(people.follow, self._enough))
                self._inject(faults, say)
                self._enough.set()
                wait(users, SECONDS_TO_FINISH)
            finally:
                for event in self._enough, self._given_up, self._over:
                    event.set()
        for task in *users, serving:
            task.result()
        self._gather(people.checkpoints)

    def _lane(self, lane: int) -> None:
        site = self._site
        for order in orders(lane, LANES[lane], self._seed):
            self.history.orders.append(order)
            self._owners[lane] = Owner(order, site.forge, site.far, site.proxy.url, site.diary)
            self._owners[lane].see_through(self._given_up)
            if self._enough.is_set():
                return

    def _inject(self, faults: int, say: Callable[[str], None]) -> None:
        deck = [self._kill_runner, self._kill_worker] * 3 + [self._kill_replica, self._restart_database]
        deck += [self._move_clock] * 2 + [self._fill_disk] * bool(self._site.disks)
        deck += [lambda chance, kind=kind: self._upset(chance, kind) for kind in MISHAPS] * 2
        dealer, deadline = random.Random(self._seed), time.monotonic() + 60 + faults * SECONDS_TO_A_FAULT
        while time.monotonic() < deadline:
            for fault in dealer.sample(deck, len(deck)):
                if self.injected.total() >= faults:
                    break
                chance = random.Random(dealer.random())
                time.sleep(chance.uniform(0, 0.3))
                fault(chance)
            say(f"{self.injected.total()} faults, {len(self.history.orders)} tickets")
            if self.injected.total() >= faults:
                break
        self._site.proxy.armed = []
        for machine in self._site.far, *self._site.hosts:
            machine.set_clock(0)

    def _count(self, fault: str, landed: bool = True) -> None:
        self.injected[fault] += landed

    def _kill_runner(self, chance: random.Random) -> None:
        self._count("kill runner", self._in_mid_turn(chance, chance.randrange(len(LANES))).kill_runner())

    def _kill_worker(self, chance: random.Random) -> None:
        lane, seat = chance.choice([(lane, seat) for lane, seats in enumerate(LANES) for seat in seats])
        self._count("kill worker", self._in_mid_turn(chance, lane).kill_worker(seat))

    def _kill_replica(self, chance: random.Random) -> None:
        self._count("kill replica", chance.choice(self._site.replicas).kill())

    def _restart_database(self, chance: random.Random) -> None:
        if cluster := self._site.cluster:
            cluster.stop(chance.choice([signal.SIGINT, signal.SIGQUIT, signal.SIGKILL]))
            cluster.start()
        else:  # SQLite is its processes, so they all die at once and the next one recovers the file
            for replica in self._site.replicas:
                replica.kill()
            for owner in list(self._owners.values()):
                owner.kill_runner()
        self._count("restart database")

    def _upset(self, chance: random.Random, kind: str) -> None:
        if len(self._site.proxy.armed) < 8:
            self._site.proxy.armed.append(Mishap(kind, chance.choice(_PATHS), chance.uniform(0, 3)))

    def _move_clock(self, chance: random.Random) -> None:
        machine = chance.choice([self._site.far, *self._site.hosts])
        machine.set_clock(chance.choice(_CLOCK_ERRORS) + chance.uniform(-5, 5))
        self._count("move clock")

    def _fill_disk(self, chance: random.Random) -> None:
        site = self._site
        site.diary.note("full")
        with filled(chance.choice(site.disks)):
            time.sleep(chance.uniform(0.2, 1))
        site.diary.note("freed")
        if site.cluster:  # it stops when it has no room for its log
            site.cluster.start()
        self._count("fill disk")

    def _in_mid_turn(self, chance: random.Random, lane: int) -> Owner:
        """Or else most kills would find a process that is still starting after the last one."""
        delay, deadline = chance.uniform(0, 0.4), time.monotonic() + 1.5
        with self._site.diary.path.open() as diary:
            diary.seek(0, 2)
            while f" start {self._owners[lane].order.id} " not in diary.read() and time.monotonic() < deadline:
                time.sleep(0.01)
        time.sleep(delay)
        return self._owners[lane]

    def _gather(self, checkpoints: list[str]) -> None:
        site, history = self._site, self.history
        for replica in site.replicas:
            replica.kill()
        for order in history.orders:
            if order.remote:  # brings a worker's last commits into the project
                site.forge.start("diff", "diff", order.id).wait()
        history.threads, history.diary = read_threads(site.database), site.diary.events()
        history.files = {ticket: read_files(site.project, posts) for ticket, posts in history.threads.items()}
        history.output = {log.stem: log.read_text() for log in site.logs.glob("*.log")}
        history.failed_audits += _rival_heads(checkpoints)
        for checkpoint in checkpoints[:: -(len(checkpoints) // AUDITED_CHECKPOINTS + 1)] or [""]:
            (kept := site.logs / "checkpoint").write_text(checkpoint)
            if site.forge.start("audit", "ledger", "audit", *(["--since", kept] if checkpoint else [])).wait():
                history.failed_audits.append((site.logs / "audit.log").read_text().rpartition("error: ")[2].strip())
                break


def _rival_heads(checkpoints: list[str]) -> list[str]:
    heads = {tuple(checkpoint.split("\n")[1:3]) for checkpoint in checkpoints}
    return [f"two trees of size {size} were signed" for size, n in Counter(size for size, _ in heads).items() if n > 1]
