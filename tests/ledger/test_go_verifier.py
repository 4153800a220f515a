"""Go's own transparency-log packages judge our output. `.ci/install-go` installs them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from mobius.forge.logged import post_receipt
from mobius.ledger.keys import KeyFiles
from mobius.ledger.note import encode
from tests.support.ledgers import add_notes

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def go_verify(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    offline = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": str(folder / "cache"), "GOFLAGS": ""}
    source = Path(__file__).with_name("goverify") / "main.go"
    subprocess.run(["go", "build", "-o", folder / "verify", source], env=os.environ | offline, check=True)

    def verify(cases):
        lines = "\n".join(map(json.dumps, cases))
        done = subprocess.run([folder / "verify"], input=lines, text=True, capture_output=True, check=True)
        verdicts = done.stdout.splitlines()
        assert len(verdicts) == len(cases) > 0
        return verdicts

    return verify


@pytest.fixture
def cases(forge, ledger):
    """Checkpoints, receipts and consistency proofs, for every size up to 20 and across a rotation."""
    key, found, signed = str(ledger.key()), [{"checkpoint": ledger.checkpoint().text}], []
    for seq in range(1, 20):
        add_notes(forge, "t", f"post {seq}")
        if seq == 12:
            ledger.rotate()
        signed.append(new := ledger.checkpoint())
        found += [{"receipt": post_receipt(forge, ledger, "t", each).text} for each in range(1, seq + 1)]
        for old in signed:
            proof = [encode(node) for node in ledger.consistency(old.size, new.size)]
            found.append({"checkpoint": new.text, "earlier": old.text, "proof": proof})
    return [*(case | {"key": key} for case in found), {"checkpoint": new.text, "key": str(ledger.key())}]


def alterations(case, stranger):
    yield case | {"key": stranger}
    for at in range(len(case.get("proof", ()))):
        yield case | {"proof": [*case["proof"][:at], encode(bytes(32)), *case["proof"][at + 1 :]]}
        yield case | {"proof": [*case["proof"][:at], *case["proof"][at + 1 :]]}
    field = "receipt" if "receipt" in case else "checkpoint"
    lines = case[field].split("\n")
    for at, line in enumerate(lines):
        if line and not (line.startswith("—") and case[field].count("—") > 1):  # another key's signature is ignored
            spot = max(len(line) - 10, 0) if " " not in line[-10:] else len(line) - 1
            changed = line[:spot] + ("2" if line[spot] == "1" else "1") + line[spot + 1 :]
            yield case | {field: "\n".join([*lines[:at], changed, *lines[at + 1 :]])}


def test_go_accepts_our_checkpoints_and_both_kinds_of_proof(go_verify, cases):
    assert set(go_verify(cases)) == {"ok"}


def test_go_refuses_altered_ones(go_verify, cases, ledger, tmp_path):
    stranger = str(KeyFiles(tmp_path).make(ledger.key().name).key)
    assert "ok" not in go_verify([altered for case in cases for altered in alterations(case, stranger)])
