"""Where this machine's servers listen. Each keeps a locked file in MOBIUS_HOME, so a dead one is never found."""

import fcntl
import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mobius.home import private_folder
from mobius.records import Record


class Address(Record):
    url: str
    pin: str | None = None
    """The SHA-256 of the server's certificate."""


def is_loopback(host: str) -> bool:
    """By its spelling: a name that merely resolves to loopback today doesn't count."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@contextmanager
def announced(home: Path, address: Address) -> Iterator[None]:
    draft = private_folder(home / "servers") / f"{os.urandom(8).hex()}.draft"
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(address.model_dump_json(), file=file, flush=True)
        path = draft.rename(draft.with_suffix(".json"))
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def running(home: Path) -> list[Address]:
    """Those that other machines can reach come first."""
    found = []
    for path in sorted(home.glob("servers/*.json")):
        with suppress(FileNotFoundError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.append(Address.model_validate_json(file.read()))
            else:
                path.unlink()
    return sorted(found, key=lambda address: address.pin is None)
