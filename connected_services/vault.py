"""Encrypted storage with an expiry, for credentials, payloads and results."""

from collections.abc import Collection
from contextlib import nullcontext, suppress
from datetime import datetime
from itertools import islice

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from connected_services.models import VaultEntry
from foundation import statements
from foundation.prepared import prepared
from foundation.refusals import Unavailable

# An entry can take megabytes.
_COPIED_AT_ONCE = 50


class VaultKeyMissing(Unavailable):
    def __init__(self, name: str) -> None:
        super().__init__(
            "VAULT_KEY_MISSING",
            f"No key in VAULT_KEYS opens {name}.",
            "Ask an operator to put the earlier key back. Nothing has been lost.",
        )


def put(name: str, content: bytes, expires_at: datetime | None) -> None:
    put_all({name: content}, expires_at)


def put_all(contents: dict[str, bytes], expires_at: datetime | None = None) -> None:
    cipher = _cipher()
    entries = [VaultEntry(n, cipher.encrypt(c).decode(), expires_at) for n, c in contents.items()]
    statements.insert_all(entries, overwrite=True)


def get(name: str) -> bytes | None:
    for entry in _named(name):
        if not entry.expires_at or entry.expires_at > timezone.now():
            return _decrypt(entry, _cipher())
    return None


def get_all(names: Collection[str], *, skip_locked: bool = False) -> dict[str, bytes]:
    live = VaultEntry.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))
    cipher, found = _cipher(), {}
    for name, entry in live.in_bulk(names).items():
        with suppress(VaultKeyMissing) if skip_locked else nullcontext():
            found[name] = _decrypt(entry, cipher)
    return found


def copy_all(names: dict[str, str]) -> int | None:
    """Copy each entry to its new name, without an expiry.

    Return how many bytes that stored, or None if one of them is missing or has expired.
    """
    size, pairs = 0, iter(names.items())
    while batch := dict(islice(pairs, _COPIED_AT_ONCE)):
        found = get_all(batch)
        if len(found) < len(batch):
            return None
        put_all({batch[name]: content for name, content in found.items()})
        size += sum(map(len, found.values()))
    return size


def keep_all_until(prefix: str, expires_at: datetime) -> None:
    _starting_with(prefix).update(expires_at=expires_at)


def keep_until(name: str, expires_at: datetime | None) -> None:
    statements.update(VaultEntry, {"name": name}, {"expires_at": expires_at})


def drop(name: str) -> None:
    statements.delete(VaultEntry, {"name": name})


def drop_all(prefix: str) -> None:
    _starting_with(prefix).delete()


def drop_expired() -> None:
    expired = VaultEntry.objects.filter(expires_at__lte=timezone.now())
    # Checking first spares SQLite a write lock on nearly every sweep.
    if expired.exists():
        expired.delete()


def rotate() -> tuple[int, list[str]]:
    """Re-encrypt every entry under the first key. Return the count, and the unreadable names."""
    cipher, rotated, unreadable = _cipher(), 0, []
    for name in list(VaultEntry.objects.values_list("name", flat=True)):
        for entry in VaultEntry.objects.filter(name=name):
            try:
                fresh = cipher.rotate(entry.ciphertext).decode()
            except InvalidToken:
                unreadable.append(name)
                continue
            # An entry rewritten in the meantime keeps its newer content.
            unchanged = VaultEntry.objects.filter(name=name, ciphertext=entry.ciphertext)
            rotated += unchanged.update(ciphertext=fresh)
    return rotated, unreadable


def _starting_with(prefix: str) -> QuerySet[VaultEntry]:
    entries = VaultEntry.objects.filter(name__startswith=prefix)
    if connection.vendor == "sqlite":
        # SQLite's LIKE ignores case, so it would scan the table. A range uses the index.
        return entries.filter(name__range=(prefix, f"{prefix}~"))
    return entries


def _decrypt(entry: VaultEntry, cipher: MultiFernet) -> bytes:
    try:
        return cipher.decrypt(entry.ciphertext)
    except InvalidToken as error:
        raise VaultKeyMissing(entry.name) from error


def _cipher() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.VAULT_KEYS])


@prepared
def _named(name: str) -> QuerySet[VaultEntry]:
    return VaultEntry.objects.filter(name=name)
