import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from mobius.errors import UsageError
from mobius.ledger.merkle import NotVerified
from mobius.ledger.note import Signer, VerifierKey, encode, open_note, sign_note
from mobius.ledger.receipts import sign_checkpoint, verify_checkpoint, verify_receipt, write_receipt
from mobius.ledger.signatures import sign
from tests.support.ledgers import mth, path

LOG = Signer("example.com/log", Ed25519PrivateKey.from_private_bytes(bytes(32)))
WITNESS = Signer("example.com/witness", Ed25519PrivateKey.from_private_bytes(b"w" * 32))
ITEMS = [b"a", b"b", b"c", b"d", b"e"]
ROOT = encode(mth(ITEMS))
RECEIPT = write_receipt(b"c", 2, path(2, ITEMS), sign_checkpoint(5, mth(ITEMS), [LOG]))


def test_a_receipt_has_the_lines_of_a_tlog_proof():
    *lines, signature, end = RECEIPT.split("\n")
    proof = [encode(node) for node in path(2, ITEMS)]
    assert lines == ["c2sp.org/tlog-proof@v1", "extra Yw==", "index 2", *proof, "", LOG.name, "5", ROOT, ""]
    assert signature.startswith("— example.com/log ") and end == ""
    assert verify_receipt(RECEIPT, [LOG.key])[:2] == (b"c", 2)


def test_no_character_of_a_receipt_can_change_or_go():
    for at, character in enumerate(RECEIPT):
        for other in ("", chr(ord(character) + 1), character * 2):
            with pytest.raises(NotVerified):
                verify_receipt(RECEIPT[:at] + other + RECEIPT[at + 1 :], [LOG.key])


def test_unknown_signatures_are_ignored_and_are_not_enough():
    note = sign_note("text\n\nwith a gap\n", [WITNESS] * 15 + [LOG])
    assert open_note(note, [LOG.key]) == ("text\n\nwith a gap\n", LOG.key)
    with pytest.raises(NotVerified, match="no key that is trusted"):
        open_note(sign_note("text\n", [WITNESS._replace(name=LOG.name)]), [LOG.key])


def test_one_bad_signature_by_a_known_key_spoils_the_note():
    forged = sign_note("other\n", [WITNESS]).split("\n\n")[1]
    with pytest.raises(NotVerified, match="doesn't match"):
        open_note(sign_note("text\n", [LOG]) + forged, [LOG.key, WITNESS.key])


@pytest.mark.parametrize(
    "text",
    [
        f"example.com/other\n5\n{ROOT}\n",
        f"{LOG.name}\n05\n{ROOT}\n",
        f"{LOG.name}\n-5\n{ROOT}\n",
        f"{LOG.name}\n5\nAAAA\n",
        f"{LOG.name}\n5\n{ROOT}\n\nextension\n",
        f"{LOG.name}\n5\n{ROOT}\nwith\ta tab\n",
    ],
)
def test_a_signed_text_that_is_no_checkpoint_of_this_log_is_refused(text):
    with pytest.raises(NotVerified):
        verify_checkpoint(sign_note(text, [LOG]), [LOG.key])


def test_extension_lines_are_allowed():
    assert verify_checkpoint(sign_note(f"{LOG.name}\n5\n{ROOT}\nextension\n", [LOG]), [LOG.key]).size == 5


@pytest.mark.parametrize("text", ["", "key", str(LOG.key)[:-1], f"x{LOG.key}", f"PRIVATE+KEY+{LOG.key}"])
def test_a_malformed_key_is_refused_and_not_repeated(text):
    assert VerifierKey.parse(f" {LOG.key}\n") == LOG.key
    with pytest.raises(UsageError) as error:
        VerifierKey.parse(text)
    assert LOG.name not in error.value.cause


def test_a_signature_covers_one_purpose_and_one_message():
    signature = sign(LOG, 1, "vote", b"yes")
    assert signature.covers("vote", b"yes")
    assert not signature.covers("vote", b"no")
    assert not signature.covers("tombstone", b"yes")
    assert not signature.but(key=str(WITNESS.key)).covers("vote", b"yes")
    assert not signature.but(signature="?").covers("vote", b"yes")
