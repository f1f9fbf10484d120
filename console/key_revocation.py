"""Ends the minted keys that have expired, and revokes retired ones with their owner's sign-in."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from connected_services import minted_keys
from connected_services.callers.caller import Caller
from connected_services.limits import REVOCATION_RETRY
from connected_services.models import SignIn
from connected_services.models.minted_key import KeyState, MintedKey
from console.sign_in import tokens
from foundation import queue
from foundation.refusals import Refusal


def sweep_keys() -> None:
    now = timezone.now()
    for keys in minted_keys.of_every_kind():
        # An active key that is due before it expires is waiting for its warning.
        due = keys.filter(~Q(state=KeyState.ACTIVE) | Q(expires_at__lte=now), due_at__lte=now)
        queue.for_batch(due.order_by("due_at"), _advance)


def revoke_with_a_sign_in(key_id: UUID) -> None:
    for keys in minted_keys.of_every_kind():
        for key in keys.filter(pk=key_id, state=KeyState.REVOCATION_PENDING):
            for sign_in in _sign_ins_of(key.owner)[:1]:
                with suppress(Refusal):
                    token = tokens.latest_token(sign_in.pk)
                    minted_keys.revoke(Caller(key.owner, "browser", token, is_person=True), key)


def _advance(key: MintedKey) -> None:
    now = timezone.now()
    as_read = type(key)._default_manager.filter(pk=key.pk, state=key.state, due_at__lte=now)
    if key.expires_at <= now:
        as_read.update(state=KeyState.ENDED, due_at=None)
    elif key.state == KeyState.MINTING:
        minted_keys.retire(key)
    elif as_read.update(due_at=now + REVOCATION_RETRY) and _sign_ins_of(key.owner).exists():
        queue.publish("console.tasks.revoke_key", key.pk)


def _sign_ins_of(subject: str) -> QuerySet[SignIn]:
    live = SignIn.objects.filter(subject=subject, expires_at__gt=timezone.now())
    return live.order_by("-expires_at")
