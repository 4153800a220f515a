import json
from base64 import b64decode

from mobius.ledger import merkle
from tests.support.ledgers import mth, path, subproof

ITEMS = [b"item %d" % n for n in range(21)]


def spoilt(proof):
    """Each proof that differs from this one by a single hash."""
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield [*proof[:at], *proof[at + 1 :]]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]


def test_only_the_true_inclusion_proof_verifies():
    for size in range(1, len(ITEMS)):
        root = mth(ITEMS[:size])
        for index in range(size):
            leaf, proof = merkle.leaf_hash(ITEMS[index]), path(index, ITEMS[:size])
            assert merkle.includes(size, root, index, leaf, proof)
            assert not any(merkle.includes(size, root, index, leaf, other) for other in spoilt(proof))
            assert [at for at in range(-1, size + 1) if merkle.includes(size, root, at, leaf, proof)] == [index]


def test_only_the_true_consistency_proof_verifies():
    for new in range(1, len(ITEMS)):
        root = mth(ITEMS[:new])
        for old in range(1, new + 1):
            old_root, proof = mth(ITEMS[:old]), subproof(old, ITEMS[:new])
            assert merkle.extends(old, old_root, new, root, proof)
            assert not any(merkle.extends(old, old_root, new, root, other) for other in spoilt(proof))
            assert not merkle.extends(old, bytes(32), new, root, proof)
            assert not merkle.extends(old, old_root, new, bytes(32), proof)


def vectors(file):
    for line in file.read_text().splitlines():
        case = json.loads(line)
        hashes = {name: b64decode(value or "") for name, value in case.items() if name[:4] == "root" or "Hash" in name}
        yield case | hashes | {"proof": [b64decode(node or "") for node in case["proof"] or ()]}


def test_the_vectors_of_transparency_dev(shared_data):
    outcomes = [
        (v, merkle.includes(v["treeSize"], v["root"], v["leafIdx"], v["leafHash"], v["proof"]))
        for v in vectors(shared_data / "merkle-inclusion.jsonl")
    ] + [
        (v, merkle.extends(v["size1"], v["root1"], v["size2"], v["root2"], v["proof"]))
        for v in vectors(shared_data / "merkle-consistency.jsonl")
    ]
    assert len(outcomes) == 196
    assert [v for v, verified in outcomes if verified == v["wantErr"]] == []
