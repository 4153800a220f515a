"""One server on loopback: a hand-off beside bare uvicorn and hcom, idle waiters, and durable posts from many clients.

Needs Linux's `unshare` and `ip`, which keep hcom off the network.
"""

import asyncio
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.harness import Row, main
from mobius import Job, Mobius
from mobius.forge.access import Access, digest
from mobius.remote.addresses import running

# hcom wakes its listeners over loopback, so that must be up.
OFFLINE = ["unshare", "-rn", "sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"]
ROUNDS = 300
TURNS = 20
WAITERS = 1000
IDLE_SECONDS = 10
CLIENTS = 50
POSTS_EACH = 200
BODY = "The importer now keeps quoted newlines, and the tests for it pass. " * 7 + "x" * 31


class Connection:
    """HTTP/1.1 with nothing in the way, so that the client's own time hardly counts."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter], token: str) -> None:
        self.reader, self.writer = streams
        self.headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n"

    @classmethod
    async def open(cls, port: int, token: str = "") -> "Connection":
        return cls(await asyncio.open_connection("127.0.0.1", port), token)

    def send(self, path: str, **fields: object) -> "Connection":
        method, body = ("POST", json.dumps(fields)) if fields else ("GET", "")
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\n{self.headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        return self

    async def answer(self) -> bytes:
        head = await asyncio.wait_for(self.reader.readuntil(b"\r\n\r\n"), 60)
        body = await self.reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        assert head.startswith(b"HTTP/1.1 200"), body
        return body


def measure(data: Path | None) -> list[Row]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * WAITERS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hcom = float(subprocess.check_output([*OFFLINE, *_peer("hcom", folder)]))
        (folder / "project").mkdir()
        (folder / "project/notes.txt").write_text("notes\n")
        with (
            Mobius(folder / "project", home=folder / "home") as mobius,
            _servers(mobius, folder) as (server, ours, bare),
        ):
            token = Access(mobius.forge).create("bench", mobius.project.id, admin=True)
            return asyncio.run(_rows(mobius, psutil.Process(server.pid), token, ours, bare, hcom))


async def _rows(
    mobius: Mobius, server: psutil.Process, token: str, port: int, bare_port: int, hcom: float
) -> list[Row]:
    for number in range(CLIENTS):
        mobius.tickets.create(f"t{number}", "goal")
    ours, bare = await _hand_offs(token, port, bare_port)
    what = "Hand-off of a post to a waiting client over HTTP, durable"
    rows = [
        Row(what, f"{ours:.2f} ms", f"hcom {hcom:.1f} ms", "≤ 0.5×", ours <= 0.5 * hcom),
        Row(what, f"{ours:.2f} ms", f"bare uvicorn and one commit {bare:.2f} ms", "≤ 3×", ours <= 3 * bare),
        Row(
            "From a worker's last call until the next worker has its lease and briefing",
            f"{await _turns(mobius, port):.1f} ms",
        ),
    ]
    cpu, memory = await _idle(server, token, port)
    rows.append(
        Row(
            f"{WAITERS:,} idle waiters",
            f"{cpu:.2f}% CPU, {memory:.0f} MB",
            "",
            "< 1%, < 200 MB",
            cpu < 1 and memory < 200,
        )
    )
    for tickets, where in (1, "one ticket"), (CLIENTS, "a ticket each"):
        rate = await _posts_a_second(mobius, token, port, tickets)
        rows.append(
            Row(f"Durable posts from {CLIENTS} clients, {where}", f"{rate:,.0f}/s", "", "≥ 1,000/s", rate >= 1000)
        )
    return rows


async def _hand_offs(token: str, *ports: int) -> list[float]:
    """The servers take turns, so that noise falls on both."""
    pairs = [(await Connection.open(port, token), await Connection.open(port, token)) for port in ports]
    samples: list[list[float]] = [[] for _ in ports]
    for seq in range(1, ROUNDS + 1):
        for (waiter, sender), taken in zip(pairs, samples, strict=True):
            waiter.send(f"/api/posts?ticket_id=t0&after={seq}&wait=30")
            await asyncio.sleep(0.005)
            began = time.perf_counter()
            sender.send("/api/posts", ticket_id="t0", body=BODY)
            assert BODY.encode() in await waiter.answer()
            taken.append(time.perf_counter() - began)
            await sender.answer()
    return [statistics.median(taken) * 1000 for taken in samples]


async def _turns(mobius: Mobius, port: int) -> float:
    """This includes the council's review of the turn, and the making of a briefing."""
    return statistics.median([await _turn(mobius, port, f"loop{number}") for number in range(TURNS)]) * 1000


async def _turn(mobius: Mobius, port: int, id: str) -> float:
    mobius.tickets.open(Job("goal", ["a=remote", "b=remote"], no_check=True, ticket=id))
    access, state, ticket = Access(mobius.forge), mobius.forge.state(id), {"version": 1, "ticket_id": id}
    for seat in "ab":
        access.redeem(access.find(access.invite(id, seat)), digest(id + seat))
    holder, waiter = [await Connection.open(port, id + seat) for seat in "ab"]
    lease = json.loads(await holder.send("/api/turns/claim", **ticket, seen=0).answer())["lease"]
    held = ticket | {"token": lease["token"]}
    await holder.send("/api/turns/hand-off", **held, reply={"handoff": {"report": BODY}}, seconds=1).answer()
    with mobius.forge.read(id) as thread:
        waiter.send(f"/api/posts?ticket_id={id}&after={thread.last_seq}&limit=1&wait=30")
    await asyncio.sleep(0.02)
    began = time.perf_counter()
    holder.send("/api/turns/committed", **held, change={"commit": state.commit, "tree": state.tree}, evidence={})
    await waiter.answer()
    assert json.loads(await waiter.send("/api/turns/claim", **ticket, seen=0).answer())["lease"]
    seconds = time.perf_counter() - began
    for connection in holder, waiter:
        connection.writer.close()
    return seconds


async def _idle(server: psutil.Process, token: str, port: int) -> tuple[float, float]:
    waiters = [await Connection.open(port, token) for _ in range(WAITERS)]
    for waiter in waiters:
        waiter.send("/api/posts?ticket_id=t1&after=1&wait=120")
    for _ in range(30):
        if await asyncio.to_thread(server.cpu_percent, 0.5) < 5:
            break
    cpu, memory = await asyncio.to_thread(server.cpu_percent, IDLE_SECONDS), server.memory_info().rss / 1e6
    await (await Connection.open(port, token)).send("/api/posts", ticket_id="t1", body=BODY).answer()
    for waiter in waiters:  # they were all still waiting
        assert BODY.encode() in await waiter.answer()
        waiter.writer.close()
    return cpu, memory


async def _posts_a_second(mobius: Mobius, token: str, port: int, tickets: int) -> float:
    def stored() -> int:
        return sum(1 for number in range(tickets) for _ in mobius.tickets.log(f"t{number}"))

    async def post(client: Connection, ticket: str) -> None:
        for _ in range(POSTS_EACH):
            await client.send("/api/posts", ticket_id=ticket, body=BODY).answer()

    clients, before = [await Connection.open(port, token) for _ in range(CLIENTS)], stored()
    began = time.perf_counter()
    await asyncio.gather(*(post(client, f"t{number % tickets}") for number, client in enumerate(clients)))
    seconds = time.perf_counter() - began
    assert stored() - before == CLIENTS * POSTS_EACH
    return CLIENTS * POSTS_EACH / seconds


def _peer(*args: object) -> list[str]:
    return [sys.executable, "-m", "benchmarks.server_peers", *map(str, args)]


@contextmanager
def _servers(mobius: Mobius, folder: Path) -> Iterator[tuple["subprocess.Popen[bytes]", int, int]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        bare_port = free.getsockname()[1]
    serve, env = (
        [sys.executable, "-m", "mobius", "serve", "--port", "0"],
        os.environ | {"MOBIUS_HOME": str(mobius.home)},
    )
    with (
        subprocess.Popen(_peer("bare", folder, bare_port)) as bare,
        subprocess.Popen(serve, cwd=mobius.project.root, env=env, stderr=subprocess.PIPE) as ours,
    ):
        try:
            assert ours.stderr and ours.stderr.readline().startswith(b"Serving")  # by now the bare one is up too
            yield ours, int(running(mobius.home)[0].url.rpartition(":")[2]), bare_port
        finally:
            ours.kill()
            bare.kill()


if __name__ == "__main__":
    main(measure)
