"""What a campaign leaves for the checker. None of it is read through Mobius's code."""

import json
import sqlite3
import subprocess
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_POSTS = "SELECT t.id, seq, kind, author, facts, body FROM posts p JOIN tickets t ON t.key = p.ticket ORDER BY 1, 2"


class Post(NamedTuple):
    seq: int
    kind: str
    author: str
    facts: dict[str, Any]
    body: str


class Sighting(NamedTuple):
    """A post as the server answered it, to its writer or to a reader."""

    ticket: str
    seq: int
    body: str


class Event(NamedTuple):
    """A line of the diary, which the agents and the campaign write and Mobius never sees."""

    at: float
    what: str
    """An agent's `start` or `end`, a `kill` of the process that holds a seat, or a disk's `full` or `freed`."""
    ticket: str = "-"
    seat: str = "-"
    cycle: int = 0
    run: str = "-"
    status: str = "-"


class Order(NamedTuple):
    """A ticket as it was asked for."""

    id: str
    script: str
    remote: str
    """The seats, of `a` and `b`, that workers fill."""
    max_cycles: int
    max_cost: float


@dataclass
class History:
    orders: list[Order] = field(default_factory=list)
    threads: dict[str, list[Post]] = field(default_factory=dict)
    diary: list[Event] = field(default_factory=list)
    acknowledged: dict[str, list[Sighting]] = field(default_factory=dict)
    """By writer, in the order of sending."""
    read: list[Sighting] = field(default_factory=list)
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """Of each ticket's last commit."""
    failed_audits: list[str] = field(default_factory=list)
    output: dict[str, str] = field(default_factory=dict)
    """What each process wrote to stderr."""


class Diary:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def note(self, what: str, ticket: str = "-", seat: str = "-") -> None:
        with self.path.open("a") as file:  # on the clock of /proc/uptime, which the agents read
            file.write(f"{time.clock_gettime(time.CLOCK_BOOTTIME):.2f} {what} {ticket} {seat} 0 - -\n")

    def events(self) -> list[Event]:
        lines = map(str.split, self.path.read_text().splitlines())
        return [
            Event(float(at), what, ticket, seat, int(cycle), *rest) for at, what, ticket, seat, cycle, *rest in lines
        ]


def read_threads(database: Path | str) -> dict[str, list[Post]]:
    """From a SQLite file, or a PostgreSQL URL."""
    if isinstance(database, Path):
        connection: Any = sqlite3.connect(database)
    else:
        import psycopg

        connection = psycopg.connect(database)
    threads = defaultdict(list)
    with closing(connection):
        for ticket, seq, kind, author, facts, body in connection.execute(_POSTS):
            threads[ticket].append(Post(seq, kind, author, json.loads(facts), body))
    return dict(threads)


def read_files(repository: Path, posts: list[Post]) -> dict[str, str]:
    last = [post.facts["commit"] for post in posts if post.kind == "commit"][-1:]
    return {
        name: subprocess.run(["git", "show", f"{commit}:{name}"], cwd=repository, capture_output=True, text=True).stdout
        for commit in last
        for name in ("app.txt", "work.txt")
    }
