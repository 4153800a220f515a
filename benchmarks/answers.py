"""`ask` from end to end on XQuAD, with small real models: how many answers are right, stored, and stored but wrong.

MOBIUS_BENCH_AGENTS (SPECs between spaces) and MOBIUS_BENCH_QUESTIONS change the models and the size of the sample.
"""

import json
import os
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.harness import Row, main
from mobius.api import Mobius
from mobius.errors import MobiusError
from mobius.evidence.index import retrieve
from mobius.evidence.sources import Sources
from mobius.memory.memory import PASSAGES
from mobius.memory.panel import models_from_specs

AGENTS = "local local:HuggingFaceTB/SmolLM2-135M-Instruct nli"
QUESTIONS = 20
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
            return [_retrieval(mobius, questions[:200]), *_answers(mobius, sample)]


def _retrieval(mobius: Mobius, questions: list[tuple[str, str, str]]) -> Row:
    sources, found = Sources(mobius.project.root, home=mobius.home), 0
    for question, gold, name in questions:
        passages = retrieve(sources, question, mobius.home, PASSAGES, lambda _: None)
        found += any(passage.document.name == name and gold in passage.text for passage in passages)
    return Row(f"XQuAD, {len(questions)} questions: the answer is in the passages", f"{found / len(questions):.1%}")


def _answers(mobius: Mobius, sample: list[tuple[str, str, str]]) -> list[Row]:
    agents = os.environ.get("MOBIUS_BENCH_AGENTS", AGENTS)
    models = models_from_specs(agents.split())
    counts: Counter[tuple[str, bool]] = Counter()
    for question, gold, _ in sample:
        try:
            result = mobius.memory.ask(question, models, passages=SHOWN)
            status, answer = result.status, result.answer or ""
            reason = result.reason
        except MobiusError as error:
            status, answer, reason = "failed", "", error.cause
        counts[status, _is_right(answer, gold)] += 1
        print(json.dumps([status, _is_right(answer, gold), question, gold, answer, reason]), file=sys.stderr)
    rows = [
        Row(f"XQuAD, {len(sample)} questions ({agents}): right", str(sum(n for (_, ok), n in counts.items() if ok)))
    ]
    for what, status in (("stored", "verified"), ("left to a person", "review"), ("rejected", "rejected")):
        wrong = counts[status, False]
        rows.append(Row(f"XQuAD: {what}", f"{counts[status, True] + wrong}, of which {wrong} wrong"))
    return rows


def _is_right(answer: str, gold: str) -> bool:
    """It holds the reference answer, or is most of it."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) - {"a", "an", "the"} for text in (answer, gold))
    return bool(ours) and (theirs <= ours or (ours <= theirs and len(ours) * 2 >= len(theirs)))


if __name__ == "__main__":
    main(measure)
