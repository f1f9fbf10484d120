"""Credentials kept in the vault for work that outlives its request."""

from datetime import UTC, datetime

from django.conf import settings
from django.utils import timezone

from connected_services import limits, vault
from connected_services.nyxid.credentials import Credential


def keep(name: str, credential: Credential) -> None:
    expires_at = timezone.now() + settings.APPROVAL_LIFETIME + limits.CREDENTIAL_GRACE
    if not credential.is_key:
        expires_at = min(expires_at, datetime.fromtimestamp(credential.claims["exp"], UTC))
    vault.put(name, credential.secret.encode(), expires_at)


def usable(name: str) -> Credential | None:
    stored = vault.get(name)
    credential = Credential(stored.decode()) if stored else None
    if credential and credential.expires_within(limits.TOKEN_EXPIRY_MARGIN):
        return None
    return credential
