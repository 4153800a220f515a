"""Signatures on records, as opposed to checkpoints. Pure."""

from mobius.errors import MobiusError
from mobius.ledger.note import Signer, VerifierKey, decode, encode
from mobius.records import Record


class Signature(Record):
    """It names its own key, so a leaf that holds it can be checked whichever key signed the checkpoint."""

    key: str
    """A C2SP verifier key."""
    version: int
    """Of the governance key at the time."""
    signature: str

    def covers(self, purpose: str, data: bytes) -> bool:
        """Whether `key` made it. Whether to trust `key` is for the caller to decide."""
        try:
            return VerifierKey.parse(self.key).signed(_message(purpose, data), decode(self.signature))
        except MobiusError:
            return False


def sign(signer: Signer, version: int, purpose: str, data: bytes) -> Signature:
    signature = encode(signer.private.sign(_message(purpose, data)))
    return Signature(key=str(signer.key), version=version, signature=signature)


def _message(purpose: str, data: bytes) -> bytes:
    # No note may hold a NUL, so a signature on a record can never pass for one on a checkpoint.
    return f"mobius/{purpose}/v1\0".encode() + data
