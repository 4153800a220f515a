"""A Forge with two replicas behind a proxy, a project, and a far machine for workers, all in one folder."""

import os
import shutil
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from faults.history import Diary
from faults.machines import Machine, Process, preload, small_disk
from faults.proxy import Proxy
from tests.support.repos import make_repo

REPLICAS = 2


class Site:
    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        postgres: bool,
        disks: bool,
        plants: list[str],
        count: Callable[[str], None],
    ) -> None:
        """`disks` gives the Forge's machine, the far one and PostgreSQL a small disk each."""
        self._folder, self._plants = folder, plants
        self.logs = folder / "logs"
        self.logs.mkdir()
        self.diary = Diary(self.logs / "diary")
        places = [folder / name for name in ("forge", "far", *(["postgres"] if postgres else []))]
        for place in places:
            place.mkdir()
            if disks:
                stack.enter_context(small_disk(place))
        self.disks = places if disks else []
        self.project = make_repo(folder / "forge/project", {"app.txt": "broken\n", "work.txt": ""})
        self.cluster, self.url = None, ""
        if postgres:
            from tests.support.postgres import Cluster

            self.cluster = stack.enter_context(Cluster(folder / "postgres", max_wal_size="32MB", min_wal_size="2MB"))
            self.url = self.cluster.url(self.cluster.create())
        preload(*(["mobius.store.postgres", "sqlalchemy.dialects.postgresql"] if postgres else []))
        self.forge = self._machine("forge", folder / "forge/home", self.url)
        self.far = self._machine("far", folder / "far/home", "", cwd=folder / "far")
        self.token = self.forge.ask("token", "token", "create", "campaign", "--admin")["token"]
        assert self.forge.start("key", "ledger", "key").wait() == 0
        self.hosts = [self._replicas_host(number) for number in range(REPLICAS)]
        self._ports = [_free_port() for _ in self.hosts]
        self.replicas = [self._serve(number) for number in range(REPLICAS)]
        self.proxy = stack.enter_context(Proxy(self._ports, count))
        stack.callback(self.proxy.shutdown)
        stack.callback(lambda: [replica.kill() for replica in self.replicas])

    @property
    def database(self) -> Path | str:
        return self.url or self._folder / "forge/home/mobius.db"

    def keep_serving(self, until: threading.Event) -> None:
        """As a service manager would."""
        while not until.wait(0.1):
            for number, replica in enumerate(self.replicas):
                if replica.code is not None:
                    self.replicas[number] = self._serve(number)

    def _serve(self, number: int) -> Process:
        return self.hosts[number].start(f"replica-{number}", "serve", "--port", self._ports[number])

    def _replicas_host(self, number: int) -> Machine:
        """On PostgreSQL the second replica has a home of its own, with nothing but the key."""
        if not self.url or number == 0:
            return self.forge
        home = self._folder / f"replica-{number}"
        shutil.copytree(self._folder / "forge/home/keys", home / "keys")
        return self._machine(home.name, home, self.url)

    def _machine(self, name: str, home: Path, url: str, cwd: Path | None = None) -> Machine:
        env = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}
        env |= {"MOBIUS_HOME": str(home), "MOBIUS_DB": url}
        return Machine(name, cwd or self.project, self.logs, env, self._plants)


def _free_port() -> int:
    """Below the range of outgoing connections, one of which could take it while its replica is down."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
