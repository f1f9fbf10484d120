"""The signing keys. They are in the database, so every host has them, under `VAULT_KEYS`."""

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
        return _open(newest())
    except InvalidToken:
        raise ImproperlyConfigured(
            "No key in VAULT_KEYS opens the audit signing key. Use the gateway's own, or put the "
            "earlier key back. If it is lost, run `aevatar audit rotate-key`."
        ) from None


def public_keys() -> dict[str, Ed25519PublicKey]:
    """By id, newest first. They come from the private keys, which the database cannot forge."""
    keys = [signing_key().public_key()]
    for stored in AuditKey.objects.order_by("-number"):
        with suppress(InvalidToken):
            keys.append(_open(stored).public_key())
    return {lines.key_id(key): key for key in keys}


@transaction.atomic
def rotate() -> str:
    """Sign with a new key from now on. Gives its id."""
    stored = AuditKey.objects.create(number=newest().number + 1, ciphertext=_generate())
    key_id = lines.key_id(_open(stored).public_key())
    audit.record_maintenance("audit_key_rotated", key_id)
    return key_id


def encrypt_again() -> None:
    """Under the first of `VAULT_KEYS`. A key that none of them opens is left as it is."""
    for stored in AuditKey.objects.all():
        with suppress(InvalidToken):
            stored.ciphertext = _cipher().rotate(stored.ciphertext).decode()
            stored.save()


def newest() -> AuditKey:
    """It makes the first, if there is none."""
    stored = AuditKey.objects.order_by("number").last()
    return stored or AuditKey.objects.get_or_create(number=1, defaults={"ciphertext": _generate})[0]


def _generate() -> str:
    return _cipher().encrypt(Ed25519PrivateKey.generate().private_bytes_raw()).decode()


def _open(stored: AuditKey) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(_cipher().decrypt(stored.ciphertext))


def _cipher() -> MultiFernet:
    # Not the vault's own cipher. That encrypts what users send, so whoever could write to the
    # database could copy an entry of their choosing here, and know the signing key.
    derived = (
        hmac.digest(base64.urlsafe_b64decode(key), b"aevatar.audit-key.v1", "sha256")
        for key in settings.VAULT_KEYS
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])
