"""A server's own certificate, and trust in exactly that one."""

import hashlib
import ssl
from datetime import UTC, datetime
from pathlib import Path

from mobius.errors import Conflict, UsageError
from mobius.home import private_folder, write_private
from mobius.loop.workspace.lock import hold


def own_certificate(home: Path) -> Path:
    """One file with the key and the certificate, made on first use. Invites pin it, so it is never replaced."""
    path = private_folder(home / "tls") / "server.pem"
    with hold(path.parent, Conflict("Another process is making the certificate.", "Try again.")):
        if not path.exists():
            write_private(path, _self_signed())
    return path


def pin_of(certificate: Path) -> str:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes

    try:
        return x509.load_pem_x509_certificates(certificate.read_bytes())[0].fingerprint(hashes.SHA256()).hex()
    except ValueError:
        raise UsageError(f"{certificate} holds no certificate.", "Give one in PEM form.") from None


def matches(pem: str, pin: str) -> bool:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest() == pin


def trusting(pem: str) -> ssl.SSLContext:
    """The certificate itself is the server's identity, whatever its address and whoever issued it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=pem)
    return context


def _self_signed() -> bytes:
    import socket

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "mobius")])
    names = [x509.DNSName(host) for host in ("mobius", "localhost", socket.gethostname()) if host.isascii()]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        # Valid at any time that a clock could show; RFC 5280 gives this end to certificates that never expire.
        .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
