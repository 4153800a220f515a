"""`ask` from end to end on XQuAD, with small real models: how many answers are right, stored, and stored but wrong.

The models are the two of `benchmarks.readers`, with `nli`. Both were trained on SQuAD, from whose development set XQuAD
is drawn. MOBIUS_BENCH_AGENTS (SPECs between spaces) names others, and MOBIUS_BENCH_QUESTIONS sets the sample's size.
"""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import Row, main
from benchmarks.readers import matches, readers
from mobius.api import Mobius
from mobius.errors import MobiusError
from mobius.evidence.index import retrieve
from mobius.evidence.sources import Sources
from mobius.memory.memory import PASSAGES
from mobius.memory.panel import models_from_specs

QUESTIONS = 100
SHOWN = 1
"""Passages for each engine. Models this small lose their way in more."""


def measure(data: Path | None) -> list[Row]:
    if not data:
        return []
    articles = json.loads((data / "xquad.json").read_bytes())["data"]
    questions = [
        (qa["question"], qa["answers"][0]["text"], f"{number}.md")
        for number, article in enumerate(articles)
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
    ]
    random.Random(1).shuffle(questions)
    with tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "articles")).mkdir()
        for number, article in enumerate(articles):
            (root / f"{number}.md").write_text("\n\n".join(each["context"] for each in article["paragraphs"]))
        with Mobius(root, home=Path(scratch, "home")) as mobius:
            sample = questions[: int(os.environ.get("MOBIUS_BENCH_QUESTIONS", QUESTIONS))]
            return [*_answers(mobius, sample), _retrieval(mobius, questions[:200])]


def _retrieval(mobius: Mobius, questions: list[tuple[str, str, str]]) -> Row:
    sources, found = Sources(mobius.project.root, home=mobius.home), 0
    for question, gold, name in questions:
        passages = retrieve(sources, question, mobius.home, PASSAGES, lambda _: None)
        found += any(passage.document.name == name and gold in passage.text for passage in passages)
    return Row(f"XQuAD, {len(questions)} questions: the answer is in the passages", f"{found / len(questions):.1%}")


def _answers(mobius: Mobius, sample: list[tuple[str, str, str]]) -> list[Row]:
    specs = os.environ.get("MOBIUS_BENCH_AGENTS", "").split()
    models = models_from_specs(specs) if specs else {**readers(), **models_from_specs(["nli"])}
    agents = ", ".join(specs or models)
    counts: Counter[tuple[str, bool]] = Counter()
    for question, gold, _ in sample:
        try:
            result = mobius.memory.ask(question, models, passages=SHOWN)
            status, answer = result.status, result.answer or ""
            reason = result.reason
        except MobiusError as error:
            status, answer, reason = "failed", "", error.cause
        counts[status, matches(answer, gold)] += 1
        print(json.dumps([status, matches(answer, gold), question, gold, answer, reason]), file=sys.stderr)
    rows = [
        Row(f"XQuAD, {len(sample)} questions ({agents}): right", str(sum(n for (_, ok), n in counts.items() if ok)))
    ]
    for what, status in (("stored", "verified"), ("left to a person", "review"), ("rejected", "rejected")):
        wrong = counts[status, False]
        rows.append(Row(f"XQuAD: {what}", f"{counts[status, True] + wrong}, of which {wrong} wrong"))
    return rows


if __name__ == "__main__":
    main(measure)
