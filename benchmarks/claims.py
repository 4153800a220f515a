"""The citation check with the `nli` sentinel, beside the same model alone. It runs a model, for some 20 minutes."""

import json
from functools import cache
from pathlib import Path

from benchmarks.harness import Row, main
from mobius.agents.nli import Nli
from mobius.evidence.support import Claim
from mobius.memory.panel import Panel
from mobius.memory.sentinels import judge

BARE_THRESHOLD = 0.93


def measure(data: Path | None) -> list[Row]:
    if not data:
        return []
    rows = [json.loads(line) for line in (data / "claims.jsonl").read_bytes().splitlines()]
    nli = Nli()
    nli.entailment = cache(nli.entailment)  # type: ignore[method-assign]  # both sides often ask the same
    passed = []
    for row in rows:
        claim = Claim(row["claim"].strip(), (row["evidence"].strip(),), row.get("question", "").strip())
        ours = judge(claim, Panel({"nli": nli}, lambda _: None, timeout=600)).supported
        bare = nli.entailment(claim.quoted, f"{claim.question} {claim.text}".strip()) >= BARE_THRESHOLD
        passed.append((row["label"], ours, bare))
    # The rules and the threshold were chosen on rows 0, 1, 4, 5 and so on. Neighbouring rows share their evidence.
    unseen = [each for number, each in enumerate(passed) if number // 2 % 2]
    return [*_rows("Citation check", passed), *_rows("Citation check, on the half not used in development", unseen)]


def _rows(what: str, passed: list[tuple[bool, bool, bool]]) -> list[Row]:
    rows = []
    for truth, target in ((True, "≥ 47%"), (False, "≤ 6%")):
        chosen = [(ours, bare) for label, ours, bare in passed if label is truth]
        ours, bare = (sum(column) / len(chosen) for column in zip(*chosen, strict=True))
        name = f"{what}: {len(chosen)} {str(truth).lower()} claims, share passed"
        met = ours >= 0.47 if truth else ours <= 0.06
        rows.append(Row(name, f"{ours:.1%}", f"the model alone at {BARE_THRESHOLD}: {bare:.1%}", target, met))
    return rows


if __name__ == "__main__":
    main(measure)
