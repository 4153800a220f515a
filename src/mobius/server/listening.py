"""Open a port. This imports no web framework, so a port can be announced before the server has loaded."""

import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from mobius.errors import MobiusError, UsageError
from mobius.remote import tls
from mobius.remote.addresses import Address, is_loopback

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 7878
BACKLOG = 4096


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    address: Address
    certificate: Path | None = None
    key: Path | None = None


def listen(
    home: Path,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    certificate: Path | None = None,
    key: Path | None = None,
) -> Listener:
    """Port 0 is any free one. Any address but loopback gets TLS."""
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}.", "Use 1 to 65535, or 0 for any free one.")
    if key and not certificate:
        raise UsageError("A key needs its certificate.", "Add --cert FILE.")
    if certificate:
        _require_pair(certificate, key)
    elif not is_loopback(host):
        certificate = tls.own_certificate(home)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise MobiusError(
            f"Can't listen on {host}, port {port}: {error.strerror}.", "Choose another --host or --port."
        ) from None
    url = f"{'https' if certificate else 'http'}://{_as_others_see(host)}:{bound.getsockname()[1]}"
    return Listener(bound, Address(url=url, pin=tls.pin_of(certificate) if certificate else None), certificate, key)


def _require_pair(certificate: Path, key: Path | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UsageError(
            f"The certificate {certificate} and its key can't be used: {error.strerror}.",
            "Give --cert and --key as matching PEM files, with no passphrase.",
        ) from None


def _as_others_see(host: str) -> str:
    """For "every address", the machine's first one that isn't loopback."""
    if host in ("", "0.0.0.0", "::"):
        import psutil

        family = socket.AF_INET6 if host == "::" else socket.AF_INET
        up = {name for name, card in psutil.net_if_stats().items() if card.isup}
        own = [
            one.address
            for name, card in psutil.net_if_addrs().items()
            if name in up
            for one in card
            if one.family == family
        ]
        host = next((one for one in own if "%" not in one and not is_loopback(one)), "localhost")
    return f"[{host}]" if ":" in host else host
