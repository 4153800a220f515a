"""The governance keys. Public halves are pinned in the database; private halves are files beside it."""

import hmac
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, select

from mobius.errors import MobiusError, UsageError
from mobius.home import private_folder, write_private
from mobius.ledger.merkle import NotVerified
from mobius.ledger.note import Signer, VerifierKey
from mobius.store.prepared import Prepared
from mobius.store.schema.ledger import keys

FOLDER = "keys"
RESTORE = "Keep this copy as evidence, and restore the database from a backup."

_PINNED = Prepared(select(keys.c.key).order_by(keys.c.version))


class KeyLost(MobiusError):
    """The private half of a pinned key is missing, or is another key's."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"The ledger's signing key, {path}, {fault}.",
            "Copy that file from a backup or another replica. If it is gone for good: mobius ledger rotate --lost",
        )


def pinned(tx: Connection) -> list[VerifierKey]:
    """Version 1 first."""
    try:
        return [VerifierKey.parse(str(key)) for (key,) in _PINNED.rows(tx)]
    except UsageError:
        raise NotVerified("A public key pinned in the database was altered.", RESTORE) from None


class KeyFiles:
    """A file is named after its key, so a new database in the same home never overwrites or reuses an old key."""

    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER

    def path(self, key: VerifierKey) -> Path:
        return self._folder / f"ledger-{key.public[:8].hex()}.pem"

    def make(self, origin: str) -> Signer:
        signer = Signer(origin, Ed25519PrivateKey.generate())
        pem = signer.private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        private_folder(self._folder)
        write_private(self.path(signer.key), pem)
        for folder in (self._folder, self._folder.parent):  # the name must outlive a power cut, as the pin will
            sync(folder)
        return signer

    def load(self, key: VerifierKey) -> Signer:
        path = self.path(key)
        try:
            private = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except FileNotFoundError:
            raise KeyLost(path, "is missing") from None
        except OSError as error:
            raise KeyLost(path, f"can't be read ({error.strerror})") from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise KeyLost(path, "is damaged") from None
        if not isinstance(private, Ed25519PrivateKey) or Signer(key.name, private).key != key:
            raise KeyLost(path, "doesn't match the public key pinned in the database")
        return Signer(key.name, private)


def sentinel_signer(governance: Signer, sentinel: str) -> Signer:
    """Derived, so that it is backed up and rotated with the governance key, and can't be lost on its own."""
    seed = hmac.digest(governance.private.private_bytes_raw(), f"mobius/sentinel/v1\0{sentinel}".encode(), "sha256")
    return Signer(f"{governance.name}/sentinel", Ed25519PrivateKey.from_private_bytes(seed))


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)
