"""A sign-in's tokens: kept in the vault, and refreshed by one request at a time.

NyxID rotates the refresh token and revokes a session that goes on using an old one.
"""

import json
import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from connected_services import vault
from connected_services.limits import TOKEN_EXPIRY_MARGIN
from connected_services.models import SignIn
from connected_services.nyxid.credentials import Credential
from connected_services.sign_in import oidc
from connected_services.sign_in.oidc import Tokens
from console import limits
from foundation.database import release_connection
from foundation.deadlines import within
from foundation.refusals import Refusal, Unauthorized

_POLL_SECONDS = 0.05


class SignedOut(Unauthorized):
    def __init__(self) -> None:
        super().__init__("NYXID_UNAUTHORIZED", "This sign-in has ended.", "Sign in again.")


def keep(subject: str, tokens: Tokens) -> SignIn:
    expires_at = timezone.now() + timedelta(seconds=settings.SESSION_COOKIE_AGE)
    with transaction.atomic():
        sign_in = SignIn.objects.create(subject=subject, expires_at=expires_at)
        _store(sign_in, tokens)
    return sign_in


def drop(sign_in_id: UUID) -> None:
    with transaction.atomic():
        SignIn.objects.filter(pk=sign_in_id).delete()
        vault.drop(_name(sign_in_id))


def latest_token(sign_in_id: UUID) -> Credential:
    """The access token, refreshed if it is due. While NyxID is down it may have expired."""
    # The row is read before the tokens, so they are never older than its version.
    sign_in = _row(sign_in_id)
    tokens = _stored(sign_in_id)
    if not tokens.access.expires_within(limits.REFRESH_MARGIN):
        return tokens.access

    version, give_up_at = sign_in.version, timezone.now() + limits.REFRESH_WAIT
    while sign_in.version == version and _is_past(sign_in.paused_until):
        if _is_past(sign_in.leased_until) and _take_lease(sign_in):
            _refresh(sign_in, tokens)
            break
        if _is_past(give_up_at):
            break
        release_connection()
        time.sleep(_POLL_SECONDS)
        sign_in = _row(sign_in_id)
    return _stored(sign_in_id).access


def token_without_waiting(sign_in_id: UUID) -> Credential:
    """Like `latest_token`, but return the old token if NyxID is slow. The refresh goes on."""
    token = _stored(sign_in_id).access
    if token.expires_within(limits.REFRESH_MARGIN):
        with suppress(TimeoutError):
            return within(limits.NYXID_PATIENCE, partial(latest_token, sign_in_id))
    return token


def live_token(sign_in_id: UUID, token: Credential) -> Credential:
    """Return `token` or, if it has expired, wait for the one that replaces it."""
    if token.expires_within(TOKEN_EXPIRY_MARGIN):
        token = latest_token(sign_in_id)
    if token.expires_within(TOKEN_EXPIRY_MARGIN):
        raise oidc.unavailable("NyxID could not be reached to renew your sign-in.")
    return token


def _take_lease(sign_in: SignIn) -> bool:
    now = timezone.now()
    free = SignIn.objects.filter(
        Q(leased_until=None) | Q(leased_until__lte=now),
        Q(paused_until=None) | Q(paused_until__lte=now),
        pk=sign_in.pk,
        version=sign_in.version,
    )
    return bool(free.update(leased_until=now + limits.REFRESH_LEASE))


def _refresh(sign_in: SignIn, tokens: Tokens) -> None:
    unchanged = SignIn.objects.filter(pk=sign_in.pk, version=sign_in.version)
    try:
        fresh = oidc.refresh(tokens)
    except oidc.Rejected as error:
        drop(sign_in.pk)
        raise SignedOut from error
    except Refusal:
        unchanged.update(leased_until=None, paused_until=timezone.now() + limits.OUTAGE_PAUSE)
        return
    with transaction.atomic():
        # After a sign-out in the meantime there is no row, and the new tokens are not kept.
        if unchanged.update(version=sign_in.version + 1, leased_until=None, paused_until=None):
            _store(sign_in, fresh)


def _row(sign_in_id: UUID) -> SignIn:
    sign_in = SignIn.objects.filter(pk=sign_in_id).first()
    if sign_in is None:
        raise SignedOut
    return sign_in


def _stored(sign_in_id: UUID) -> Tokens:
    try:
        content = vault.get(_name(sign_in_id))
    except vault.VaultKeyMissing as error:
        raise SignedOut from error
    if content is None:
        raise SignedOut
    access, refresh = json.loads(content)
    return Tokens(Credential(access), refresh)


def _store(sign_in: SignIn, tokens: Tokens) -> None:
    content = json.dumps([tokens.access.secret, tokens.refresh]).encode()
    vault.put(_name(sign_in.pk), content, sign_in.expires_at)


def _is_past(moment: datetime | None) -> bool:
    return moment is None or moment <= timezone.now()


def _name(sign_in_id: UUID) -> str:
    return f"sign-in:{sign_in_id}:tokens"
