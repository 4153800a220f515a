"""Proofs against pymerkle, the rate of the audit, and what the signed tree takes of time and disk."""

import os
import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from benchmarks.harness import Row, main, median_ms
from mobius.forge import events as e
from mobius.forge.audit import audit_source
from mobius.forge.forge import Forge
from mobius.ledger.audit import audit
from mobius.ledger.ledger import Ledger
from mobius.store.database import open_database

LEAVES = 100_000
TURNS = 4_000
AUDIT_RATE = 50_000

Prover = Callable[[int], object]


def measure(data: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        notes, turns, peer = Path(scratch, "notes"), Path(scratch, "turns"), Path(scratch, "pymerkle.db")
        signing = _fill(notes, _notes)
        _fill(turns, _turns)
        disk = (notes / "mobius.db").stat().st_size / LEAVES
        return [
            *_proofs(notes, peer),
            _audit("Audit of 100,000 posts of 500 bytes", notes),
            _audit(f"Audit of {TURNS:,} turns, where every post changes the state", turns),
            Row("Placing and signing 100,000 new leaves", f"{signing:.2f} s"),
            Row("Disk per 500-byte post, with the signed tree and no search index", f"{disk:.0f} bytes"),
        ]


def _fill(home: Path, write: Callable[[Forge], None]) -> float:
    home.mkdir()
    with closing(open_database(home)) as database:
        write(Forge(database))
        start = time.perf_counter()
        Ledger(database, home).checkpoint()
        return time.perf_counter() - start


def _texts() -> Iterator[str]:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5_000)]
    while True:
        yield " ".join(chance.choices(words, k=100))[:500]


def _notes(forge: Forge) -> None:
    texts = _texts()
    for ticket in map(str, range(100)):
        forge.create(ticket, "project")
        with forge.edit(ticket) as thread:
            for _ in range(LEAVES // 100):
                thread.append(e.Note(), "you", next(texts))


def _turns(forge: Forge) -> None:
    texts, seats = _texts(), (e.Seat(name="a", spec="claude"), e.Seat(name="b", spec="codex"))
    for ticket in map(str, range(TURNS // 20)):
        forge.create(ticket, "project")
        with forge.edit(ticket) as thread:
            thread.append(e.Plan(seats=seats, check="make test"), "you")
            for cycle in range(1, 21):
                seat, tree = thread.state.executor.name, os.urandom(20).hex()
                change = e.FileChange(path="src/parser.py", added=4, removed=1, before=tree[:8], after=tree[8:16])
                for event in (
                    e.Claim(seat=seat, cycle=cycle),
                    e.Turn(cycle=cycle, initiator=thread.state.initiator, executor=seat, status="continue"),
                    e.Directive(cycle=cycle),
                    e.Commit(cycle=cycle, commit=tree, tree=tree, files=1, changes=(change,)),
                    e.Check(cycle=cycle, tree=tree, outcome="failed", exit_code=1),
                ):
                    thread.append(event, seat, next(texts))


def _audit(what: str, home: Path) -> Row:
    """By CPU time, the best of three."""
    rates = []
    with closing(open_database(home)) as database:
        for _ in range(3):
            start = time.process_time()
            rates.append(audit(database, home, [audit_source]).records / (time.process_time() - start))
    return Row(what, f"{max(rates):,.0f} posts/s", target=f"≥ {AUDIT_RATE:,}", met=max(rates) >= AUDIT_RATE)


def _proofs(home: Path, peer: Path) -> list[Row]:
    from pymerkle import SqliteTree

    with SqliteTree(str(peer)) as tree:
        tree.append_entries([os.urandom(150) for _ in range(LEAVES)])

    @contextmanager
    def ours() -> Iterator[Prover]:
        with closing(open_database(home)) as database:
            ledger = Ledger(database, home)
            yield lambda index: ledger.inclusion(index, LEAVES)

    @contextmanager
    def theirs() -> Iterator[Prover]:
        with SqliteTree(str(peer)) as tree:
            yield lambda index: tree.prove_inclusion(index + 1, LEAVES)

    return [
        Row(f"Inclusion proof, {heat}", f"{our:.3f} ms", f"pymerkle {their:.3f} ms", "≤ 0.5×", our <= their / 2)
        for heat, our, their in zip(("cold", "warm"), _cold_and_warm(ours), _cold_and_warm(theirs), strict=True)
    ]


def _cold_and_warm(opened: Callable[[], AbstractContextManager[Prover]]) -> tuple[float, float]:
    """Cold is the first proof after opening. Warm is a random leaf's, after a thousand others."""
    chance, cold = random.Random(0), []
    for _ in range(7):
        with opened() as prove:
            cold.append(median_ms(lambda: prove(chance.randrange(LEAVES)), 1))
    with opened() as prove:
        _, warm = (median_ms(lambda: prove(chance.randrange(LEAVES)), 1_000) for _ in range(2))
    return statistics.median(cold), warm


if __name__ == "__main__":
    main(measure)
