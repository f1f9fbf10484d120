"""The audit signing keys, stored in the database and encrypted under `VAULT_KEYS`."""

import base64
import hmac
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction

from connected_services import audit
from connected_services.audit_chain import lines
from connected_services.models import AuditKey


def signing_key() -> Ed25519PrivateKey:
    try:
        return _decrypt(newest())
    except InvalidToken:
        raise ImproperlyConfigured(
            "No key in VAULT_KEYS opens the audit signing key. Use the gateway's own, or put the "
            "earlier key back. If it is lost, run `aevatar audit rotate-key`."
        ) from None


def public_keys() -> dict[str, Ed25519PublicKey]:
    """Return the public keys by id, newest first."""
    # Derived from the encrypted private keys, so write access to the database cannot forge one.
    keys = [signing_key().public_key()]
    for stored in AuditKey.objects.order_by("-number"):
        with suppress(InvalidToken):
            keys.append(_decrypt(stored).public_key())
    return {lines.key_id(key): key for key in keys}


@transaction.atomic
def rotate() -> str:
    """Create a new signing key, and return its id."""
    stored = AuditKey.objects.create(number=newest().number + 1, ciphertext=_generate())
    key_id = lines.key_id(_decrypt(stored).public_key())
    audit.record_maintenance("audit_key_rotated", key_id)
    return key_id


def reencrypt() -> None:
    """Re-encrypt the keys under the first of `VAULT_KEYS`, skipping any that is unreadable."""
    for stored in AuditKey.objects.all():
        with suppress(InvalidToken):
            stored.ciphertext = _cipher().rotate(stored.ciphertext).decode()
            stored.save()


def newest() -> AuditKey:
    """Return the newest key, creating the first if there is none."""
    stored = AuditKey.objects.order_by("number").last()
    return stored or AuditKey.objects.get_or_create(number=1, defaults={"ciphertext": _generate})[0]


def _generate() -> str:
    return _cipher().encrypt(Ed25519PrivateKey.generate().private_bytes_raw()).decode()


def _decrypt(stored: AuditKey) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(_cipher().decrypt(stored.ciphertext))


def _cipher() -> MultiFernet:
    # Not the vault's own cipher. That encrypts what users send, so whoever could write to the
    # database could copy an entry of their choosing here, and know the signing key.
    derived = (
        hmac.digest(base64.urlsafe_b64decode(key), b"aevatar.audit-key.v1", "sha256")
        for key in settings.VAULT_KEYS
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])
