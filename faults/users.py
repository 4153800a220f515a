"""Those who use the Forge during a campaign. They only do what a person would: repeat whatever failed."""

import itertools
import shlex
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2

from faults.history import Diary, History, Order, Sighting
from faults.machines import Machine, Process

NOTES = "notes"
CHECK = "grep -qx fixed app.txt"
_SCRIPTS = {"honest": (20, 100), "liar": (4, 100), "spender": (20, 1.1)}  # with their limits of cycles and cost


def orders(lane: int, remote: str, seed: int) -> Iterator[Order]:
    for number in itertools.count():
        script = list(_SCRIPTS)[(lane + number + seed) % len(_SCRIPTS)]
        yield Order(f"{script}-{lane}-{number}", script, remote, *_SCRIPTS[script])


class Owner:
    """Sees one ticket through, with its runner and its workers."""

    def __init__(self, order: Order, forge: Machine, far: Machine, url: str, diary: Diary) -> None:
        self.order, self._forge, self._far, self._url, self._diary = order, forge, far, url, diary
        self._agent = "cmd:" + shlex.join(
            ["sh", str(Path(__file__).with_name("agent.sh")), str(diary.path), order.script]
        )
        self._invites: dict[str, str] = {}
        self.runner: Process | None = None
        self.workers: dict[str, Process] = {}

    def see_through(self, given_up: threading.Event) -> None:
        ticket = self.order.id
        try:
            while not given_up.is_set():
                if not self.runner or self.runner.code is not None:
                    status = self._forge.ask(f"{ticket}-status", "status", ticket)
                    if status and (status["state"] == "done" or status["reason"] in ("budget", "inbox")):
                        return
                    self.runner = self._forge.start(
                        f"{ticket}-runner", *(["resume", ticket] if status else self._run())
                    )
                self.runner.wait(0.25)
                for seat in self.order.remote:
                    self._keep_working(seat)
        finally:
            self.kill_runner()
            for seat in self.order.remote:
                self.kill_worker(seat)

    def kill_runner(self) -> bool:
        return self._kill(self.runner, [seat for seat in "ab" if seat not in self.order.remote])

    def kill_worker(self, seat: str) -> bool:
        return self._kill(self.workers.get(seat), [seat])

    def _kill(self, process: Process | None, seats: list[str]) -> bool:
        if not process or process.code is not None:
            return False
        for seat in seats:
            self._diary.note("kill", self.order.id, seat)
        return process.kill()

    def _run(self) -> list[object]:
        order = self.order
        seats = [f"--agent={seat}={'remote' if seat in order.remote else self._agent}" for seat in "ab"]
        limits = ["--max-cycles", order.max_cycles, "--max-cost", order.max_cost, "--max-tokens", 10**9]
        return [
            "run",
            "Mend app.txt, and keep a record in work.txt",
            "--ticket",
            order.id,
            "--check",
            CHECK,
            *seats,
            *limits,
        ]

    def _keep_working(self, seat: str) -> None:
        ticket = self.order.id
        if seat not in self._invites:
            if not (made := self._forge.ask(f"{ticket}-invite", "invite", ticket, seat, "--url", self._url)):
                return
            self._invites[seat] = made["invite"]
        worker = self.workers.get(seat)
        if worker and worker.last_said("revoked or expired"):
            del self._invites[seat], self.workers[seat]  # a clock had moved past the invite's end
        elif not worker or worker.code:
            argv = ["work", self._invites[seat], "--agent", self._agent, "--yes"]
            self.workers[seat] = self._far.start(f"{ticket}-worker-{seat}", *argv)


class Correspondents:
    """Write to one thread and follow it, over HTTP, and keep the ledger's checkpoints as a witness would."""

    def __init__(self, url: str, token: str, history: History, given_up: threading.Event) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)
        self._history, self._given_up = history, given_up
        self.checkpoints: list[str] = []

    def open_thread(self) -> None:
        """Its first post is sent twice, so that even the shortest campaign has a repeat."""
        self._send("/api/tickets", NOTES, {"id": NOTES, "goal": "Take notes"})
        for _ in range(2):
            if post := self._send("/api/posts", "hello", {"ticket_id": NOTES, "body": "hello"}):
                self._history.acknowledged["opener"] = [Sighting(NOTES, post["seq"], "hello")]

    def write(self, writer: str, until: threading.Event) -> None:
        sent = self._history.acknowledged[writer] = []
        while not until.wait(0.2):
            body = f"{writer} says {len(sent)}"
            if post := self._send("/api/posts", body, {"ticket_id": NOTES, "body": body}):
                sent.append(Sighting(NOTES, post["seq"], body))

    def follow(self, until: threading.Event) -> None:
        read = self._history.read
        while not until.wait(0.3):
            with suppress(httpx2.HTTPError):
                query = {"ticket_id": NOTES, "after": read[-1].seq if read else 0, "wait": 1}
                for post in self._http.get("/api/posts", params=query).raise_for_status().json()["posts"]:
                    read.append(Sighting(NOTES, post["seq"], post["body"]))
                self.checkpoints.append(self._http.get("/ledger/checkpoint").raise_for_status().text)

    def _send(self, path: str, key: str, json: dict[str, str]) -> Any:
        while not self._given_up.is_set():
            with suppress(httpx2.HTTPError):
                return self._http.post(path, json=json, headers={"Idempotency-Key": key}).raise_for_status().json()
            self._given_up.wait(0.1)
        return None
