"""Certificates for mutual TLS. Whoever can reach a Dask port can run code, so all need one."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from lstmtd_model.validation import InputError
from lstmtd_service.errors import Conflict
from lstmtd_service.settings import Settings

try:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from distributed.security import Security
except ImportError:
    raise InputError("", "A cluster needs lstmtd's 'cluster' extra; install that.") from None

_AUTHORITY, _MEMBER = "authority.pem", "member.pem"
_PEM = serialization.Encoding.PEM


def make_certificates(folder: Path, days: int) -> None:
    """An authority, whose key is thrown away, and the one certificate that it ever signs."""
    if (folder / _MEMBER).exists():
        raise Conflict(f"{folder} holds certificates already; name another folder.")
    authority_key, member_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer = x509.Name.from_rfc4514_string("CN=lstmtd authority")
    now = datetime.now(UTC)

    def sign(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> bytes:
        ca = key is authority_key
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
        usage = x509.KeyUsage(True, False, False, False, False, ca, ca, False, False)
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(issuer)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.BasicConstraints(ca=ca, path_length=None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(signer, critical=False)
            .sign(authority_key, hashes.SHA256())
            .public_bytes(_PEM)
        )

    secret = member_key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _AUTHORITY).write_bytes(sign(issuer, authority_key))
    (folder / _MEMBER).touch(mode=0o600)
    member = sign(x509.Name.from_rfc4514_string("CN=lstmtd member"), member_key)
    (folder / _MEMBER).write_bytes(member + secret)


def security(settings: Settings) -> Security:
    if settings.scheduler and not settings.scheduler.startswith("tls://"):
        raise InputError("LSTMTD_SCHEDULER", "must look like tls://HOST:8786")
    folder = settings.certificates
    if not folder or not all((folder / name).is_file() for name in (_AUTHORITY, _MEMBER)):
        raise InputError(
            "LSTMTD_CERTIFICATES", "must name a folder that `lstmtd cluster certificates` made"
        )
    roles = {
        f"tls_{role}_cert": str(folder / _MEMBER) for role in ("client", "scheduler", "worker")
    }
    return Security(require_encryption=True, tls_ca_file=str(folder / _AUTHORITY), **roles)
