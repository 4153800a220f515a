"""Recall at 100,000 entries, and whether a question that only looks the same is ever served."""

import hashlib
import json
import random
import tempfile
from pathlib import Path

from sqlalchemy import insert

from benchmarks.harness import Row, main, median_ms
from mobius.agents.base import Answer, Question
from mobius.api import Mobius
from mobius.memory.intake import key
from mobius.memory.records import Entry
from mobius.memory.shelf import collection
from mobius.store.fulltext import Collection
from mobius.store.schema.memory import entries

ENTRIES = 100_000
GUIDE = "The server listens on port 8080.\n\nOpen port 8080 in the firewall.\n\n" + "Other text follows here.\n\n" * 800


class Agreeable:
    """Gives one answer and approves everything, so that only Mobius's own rules keep questions apart."""

    name = "agreeable"

    def __init__(self, quotes: list[str], answer: str | None) -> None:
        self.reply = {"answer": answer, "citations": [{"source": "guide.md", "quote": quote} for quote in quotes]}

    def prepare(self, say: object) -> None:
        pass

    def answer(self, question: Question) -> Answer:
        return Answer(data=self.reply if question.role == "engine" else {"vote": "approve"}, model=question.name)


def measure(data: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "project")).mkdir()
        with Mobius(root, home=Path(scratch, "home")) as mobius:
            empty = median_ms(lambda: mobius.memory.for_briefing(mobius.project.id, "t", root, "port"), 200)
            rows = [Row("Memory for a briefing, when it is empty", f"{empty:.2f} ms")]
            return rows + ([_look_alikes(mobius, data)] if data else []) + _speed(mobius)


def _look_alikes(mobius: Mobius, data: Path) -> Row:
    pairs = [json.loads(line) for line in (data / "different-questions.jsonl").read_bytes().splitlines()]
    shared = 0
    for pair in pairs:
        (mobius.project.root / "guide.md").write_text(text := f"{pair['a']} See the leaflet.")
        asked = mobius.memory.ask(pair["a"], dict.fromkeys("abc", Agreeable([text], "the leaflet")))
        assert asked.request, asked.reason
        mobius.inbox.approve(asked.request)
        assert mobius.memory.get(pair["a"]).status == "hit"
        shared += mobius.memory.ask(pair["b"], dict.fromkeys("abc", Agreeable([], None))).cached
    return Row(f"Look-alike questions served as the same, of {len(pairs)}", str(shared), "", "0", shared == 0)


def _speed(mobius: Mobius) -> list[Row]:
    memory, root, chance = mobius.memory, mobius.project.root, random.Random(1)
    (root / "guide.md").write_text(GUIDE)
    engines = dict.fromkeys("abc", Agreeable(GUIDE.split("\n\n")[:2], "8080"))
    entry = memory.get(memory.ask("Which port does the server listen on?", engines).question).entry
    assert entry
    questions = _fill(mobius, entry, chance)

    def hit() -> None:
        assert memory.get(chance.choice(questions)).status == "hit"

    unchanged = median_ms(hit, 1000)
    miss = median_ms(lambda: memory.get(f"Where is {chance.choice(questions)}"), 50)
    (root / "guide.md").write_text(f"# A new title\n\n{GUIDE}")
    moved = median_ms(hit, 300)
    return [
        Row(f"A hit at {ENTRIES:,} entries", f"{unchanged:.2f} ms", "", "< 5 ms", unchanged < 5),
        Row("A hit whose 20 KB source has changed around its passages", f"{moved:.2f} ms", "", "< 5 ms", moved < 5),
        Row("A miss, with its related entries", f"{miss:.1f} ms"),
    ]


def _fill(mobius: Mobius, entry: Entry, chance: random.Random) -> list[str]:
    """Copies of a real entry under other questions. They are not signed, since a read checks only their hash."""
    questions = [f"Which port does server w{chance.randrange(9999)} of team t{n} listen on?" for n in range(ENTRIES)]
    fixed = {"project": mobius.project.id, "state": "active", "leaf": 0}
    with mobius.database.write() as tx:
        rows = []
        for number, question in enumerate(questions, 1000):
            copy = entry.but(query=question, echo_id=f"ECHO_2000_01_01_{number}")
            text = copy.model_dump_json()
            leaf = f'{{"sha256":"{hashlib.sha256(text.encode()).hexdigest()}"}}'
            row = {"id": number, "echo_id": copy.echo_id, "question": key(copy), "object": text, "attestation": leaf}
            rows.append(fixed | row)
        tx.execute(insert(entries), rows)
        Collection(tx, collection(mobius.project.id)).add(enumerate(questions, 1000))
    return questions


if __name__ == "__main__":
    main(measure)
