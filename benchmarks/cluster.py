"""Three replicas on one durable PostgreSQL, all on this machine: 200 tickets while one is killed, posts, wake-ups."""

import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.harness import Row, main
from benchmarks.server import BODY, Connection
from mobius import Job, Mobius
from mobius.forge import events as e
from mobius.forge.access import Access, digest
from mobius.store.database import open_database
from tests.support.postgres import Cluster

REPLICAS = 3
TICKETS = 200
SIZES = (100_000, 1_000_000)
POSTS_EACH = 25
WAKE_UPS = 200
STATUSES = ("continue", "continue", "done", "done")

# Whole posts, with the leaves that Mobius would have logged, spread over the tickets that are then written to.
_LOAD = r"""
WITH new AS (
    SELECT key, id, last_seq + n AS seq, nextval('ledger_leaves_id_seq') AS leaf, uuid_send(gen_random_uuid()) AS salt
    FROM generate_series(1, {each}) AS n, tickets WHERE id LIKE 'notes%' ORDER BY n
), logged AS (
    INSERT INTO ledger_leaves (id, hash)
    SELECT leaf, sha256(decode(concat_ws('\000', '', 'post', id, seq, 'note', 'you', '{at}', '{{}}',
                                         encode(sha256(salt || '{body}'), 'hex')), 'escape'))
    FROM new
)
INSERT INTO posts (ticket, seq, kind, author, created_at, facts, salt, leaf, body)
SELECT key, seq, 'note', 'you', '{at}', '{{}}', salt, leaf, '{body}' FROM new ORDER BY seq;
UPDATE tickets SET last_seq = last_seq + {each} WHERE id LIKE 'notes%';
ANALYZE
"""


class Forge:
    def __init__(self, stack: ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "project").mkdir()
        (folder / "project/notes.txt").write_text("notes\n")
        self.cluster = stack.enter_context(Cluster())
        self.name = self.cluster.create()
        database = open_database(folder, self.cluster.url(self.name))
        stack.callback(database.close)
        self.mobius = Mobius(folder / "project", home=folder / "home", database=database)
        self.token = Access(self.mobius.forge).create("bench", self.mobius.project.id, admin=True)
        env = os.environ | {"MOBIUS_HOME": str(self.mobius.home), "MOBIUS_DB": self.cluster.url(self.name)}
        serve = [sys.executable, "-m", "mobius", "serve", "--port", "0", "--json"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.replicas = [subprocess.Popen(serve, cwd=folder / "project", env=env, **streams) for _ in range(REPLICAS)]
        for replica in self.replicas:
            stack.enter_context(replica)
            stack.callback(replica.kill)
        self.ports = [int(json.loads(one.stdout.readline())["url"].rpartition(":")[2]) for one in self.replicas]
        for number in range(TICKETS):
            self.mobius.tickets.create(f"notes{number}", "goal")

    def stored(self) -> int:
        return self.cluster.sql("SELECT count(*) FROM posts", self.name)[0][0]

    def load(self, size: int) -> None:
        each = -((self.stored() - size) // TICKETS)
        self.cluster.sql(_LOAD.format(each=each, at="2027-01-01T00:00:00Z", body=BODY), self.name)
        self.cluster.sql("CHECKPOINT")

    def cpu_seconds(self) -> list[float]:
        """Of the replicas, and of PostgreSQL."""
        server = psutil.Process(self.cluster.server.pid)
        groups = [psutil.Process(one.pid) for one in self.replicas], [server, *server.children()]
        return [sum(map(_cpu_seconds, group)) for group in groups]


def _cpu_seconds(process: psutil.Process) -> float:
    try:
        return sum(process.cpu_times()[:4])
    except psutil.NoSuchProcess:  # its parent counts it now
        return 0


def measure(data: Path | None) -> list[Row]:
    with ExitStack() as stack:
        forge = Forge(stack)
        forge.load(SIZES[0])
        rows = [*asyncio.run(_speeds(forge, SIZES[0])), _sealing(forge)]
        forge.load(SIZES[1])
        return [*rows, *asyncio.run(_speeds(forge, SIZES[1])), asyncio.run(_through_a_kill(forge))]


async def _speeds(forge: Forge, size: int) -> list[Row]:
    async def post(number: int) -> None:
        for _ in range(POSTS_EACH):
            await clients[number].send("/api/posts", ticket_id=f"notes{number}", body=BODY).answer()

    waits = sorted(await _wake_ups(forge))
    clients = [await Connection.open(forge.ports[number % REPLICAS], forge.token) for number in range(TICKETS)]
    before, cpu, began = forge.stored(), forge.cpu_seconds(), time.perf_counter()
    await asyncio.gather(*map(post, range(TICKETS)))
    seconds, count = time.perf_counter() - began, TICKETS * POSTS_EACH
    ours, theirs = ((after - first) * 1000 / count for first, after in zip(cpu, forge.cpu_seconds(), strict=True))
    assert forge.stored() - before == count
    for client in clients:
        client.writer.close()
    return [
        Row(
            f"Durable posts to {TICKETS} tickets through {REPLICAS} replicas, at {size:,} posts",
            f"{count / seconds:,.0f}/s; CPU a post: replicas {ours:.2f} ms, PostgreSQL {theirs:.2f} ms",
        ),
        Row(
            f"From a post at one replica to its waiter at another, at {size:,} posts",
            f"median {statistics.median(waits):.1f} ms, 99th percentile {waits[len(waits) * 99 // 100 - 1]:.1f} ms",
        ),
    ]


async def _wake_ups(forge: Forge) -> list[float]:
    sender, waiter = [await Connection.open(port, forge.token) for port in forge.ports[:2]]
    with forge.mobius.forge.read("notes0") as thread:
        last = thread.last_seq
    waits = []
    for seq in range(last, last + WAKE_UPS):
        waiter.send(f"/api/posts?ticket_id=notes0&after={seq}&wait=30")
        await asyncio.sleep(0.01)
        began = time.perf_counter()
        sender.send("/api/posts", ticket_id="notes0", body=BODY)
        assert BODY.encode() in await waiter.answer()
        waits.append((time.perf_counter() - began) * 1000)
        await sender.answer()
    return waits


def _sealing(forge: Forge) -> Row:
    """The one thing that replicas do one at a time."""
    began = time.perf_counter()
    size = forge.mobius.ledger.checkpoint().size
    seconds = time.perf_counter() - began
    assert forge.mobius.audit() == (size, size)
    return Row("Posts placed in the ledger's tree on PostgreSQL", f"{size / seconds:,.0f}/s")


async def _through_a_kill(forge: Forge) -> Row:
    tickets, retries = _open_tickets(forge.mobius), []

    async def call(token: str, path: str, /, **fields: object) -> dict:
        """As a load balancer that hasn't noticed the death would: any replica, and then another."""
        for port in random.sample(forge.ports, REPLICAS):
            try:
                connection = await Connection.open(port, token)
                answer = await connection.send(path, version=1, **fields).answer()
            except (OSError, EOFError):
                retries.append(port)
            else:
                connection.writer.close()
                return json.loads(answer)
        raise AssertionError("no replica answered")

    async def work(ticket: str) -> None:
        for cycle, status in enumerate(STATUSES):
            token, claimed = ticket + "ab"[cycle % 2], {"held": 0, "lease": None}
            if (ticket, cycle) == (tickets[TICKETS // 2], 2):
                forge.replicas[0].kill()
            while not (lease := claimed["lease"]):
                claimed = await call(token, "/api/turns/claim", ticket_id=ticket, seen=claimed["held"])
            held = {"ticket_id": ticket, "token": lease["token"]}
            said = {"status": status, "report": f"{cycle}: {BODY}", "decisions": [f"Use plan {cycle}"] * (cycle < 2)}
            await call(token, "/api/turns/hand-off", **held, reply={"handoff": said}, seconds=1)
            unchanged = {"commit": lease["commit"], "tree": lease["plan"]["tree"]}
            await call(token, "/api/turns/committed", **held, change=unchanged, evidence={})

    began = time.perf_counter()
    await asyncio.gather(*map(work, tickets))
    seconds = time.perf_counter() - began
    whole = sum(_is_whole(forge.mobius, ticket) for ticket in tickets)
    return Row(
        f"{TICKETS} tickets at once on {REPLICAS} replicas, of which one is killed, at {SIZES[1]:,} posts",
        f"{whole} done, each turn once; {TICKETS * len(STATUSES) / seconds:.0f} turns/s; {len(retries):,} retries",
        target=f"{TICKETS} done",
        met=whole == TICKETS and bool(retries),
    )


def _open_tickets(mobius: Mobius) -> list[str]:
    """Copies of one real ticket. Their seats never edit, so they need no workspace. A seat's token is its name."""
    mobius.tickets.open(Job("goal", ["a=remote", "b=remote"], no_check=True, ticket="original"))
    opening, access = list(mobius.tickets.log("original")), Access(mobius.forge)
    tickets = [f"loop{number}" for number in range(TICKETS)]
    for ticket in tickets:
        with mobius.database.write():
            mobius.forge.create(ticket, mobius.project.id)
            with mobius.forge.edit(ticket) as thread:
                for post in opening:
                    thread.append(post.event, post.author, post.body)
            for seat in "ab":
                access.redeem(access.find(access.invite(ticket, seat)), digest(ticket + seat))
    return tickets


def _is_whole(mobius: Mobius, ticket: str) -> bool:
    turns = [post.event.cycle for post in mobius.tickets.log(ticket) if post.kind == e.Turn.kind]
    return turns == [1, 2, 3, 4] and mobius.forge.state(ticket).phase == "done"


if __name__ == "__main__":
    main(measure)
