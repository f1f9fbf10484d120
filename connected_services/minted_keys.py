"""The NyxID keys that the gateway mints for agents, schedules and triggers, until revoked."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from connected_services import audit, limits, vault
from connected_services.callers.caller import Caller
from connected_services.models.minted_key import KeyState, MintedKey
from connected_services.nyxid import agent_keys, records
from connected_services.nyxid.credentials import Credential
from foundation.refusals import Refusal, Unavailable

logger = logging.getLogger(__name__)

UNAVAILABLE = "DURABLE_AUTHORIZATION_UNAVAILABLE"


@contextmanager
def minting(owner: Caller, key: MintedKey) -> Iterator[None]:
    """Mint an unsaved key at NyxID for the block to activate. If it raises, revoke the key."""
    try:
        _mint(owner, key)
        try:
            yield
        except Exception:
            retire(key)
            raise
    finally:
        revoke_pending(owner)


def activate(key: MintedKey, **changes: Any) -> None:
    """Put a key to use, in the transaction that saves what it is for."""
    changes = {"state": KeyState.ACTIVE, "due_at": key.expires_at, **changes}
    if not _rows(key).filter(state=KeyState.MINTING).update(**changes):
        raise _unavailable(key, agent_keys.Failed("Making it took too long.", kind=Unavailable))


def credential_of(key: MintedKey) -> Credential | None:
    """Return the key's secret, or None once it has expired or been retired."""
    stored = vault.get(key.vault_name(key.pk))
    return Credential(stored.decode()) if stored else None


@transaction.atomic
def retire(key: MintedKey) -> None:
    """Stop using the key, and mark it for revocation, which needs its owner's credential."""
    as_read = _rows(key).filter(state=key.state).exclude(state=KeyState.ENDED)
    if as_read.update(state=KeyState.REVOCATION_PENDING, due_at=timezone.now()):
        vault.drop(key.vault_name(key.pk))


def of_every_kind() -> list[QuerySet[Any]]:
    kinds = (model for model in apps.get_models() if issubclass(model, MintedKey))
    return [model._default_manager.all() for model in kinds]


def revoke_pending(owner: Caller) -> None:
    """Revoke the owner's retired keys at NyxID. One that fails stays pending."""
    if not owner.is_person:
        return
    for keys in of_every_kind():
        pending = keys.filter(owner=owner.subject, state=KeyState.REVOCATION_PENDING)
        if not all(revoke(owner, key) for key in pending[: limits.REVOKED_AT_ONCE]):
            return


def revoke(owner: Caller, key: MintedKey) -> bool:
    try:
        found = _ids_in_nyxid(owner, key)
        for nyxid_id in found:
            agent_keys.revoke(owner.credential, nyxid_id)
    except (agent_keys.Failed, Refusal) as error:
        logger.warning("Could not revoke %s key %s: %s", key.purpose, key.pk, error)
        return False
    # A request whose answer was lost may yet make the key.
    if found or timezone.now() - key.created_at > limits.MINTING_LEASE:
        pending = _rows(key).filter(state=KeyState.REVOCATION_PENDING)
        with transaction.atomic():
            if pending.update(state=KeyState.ENDED, due_at=None) and found:
                audit.record_action(owner, "key_revoked", key.name)
    return True


def _mint(owner: Caller, key: MintedKey) -> None:
    try:
        scope = agent_keys.plan(owner.credential, key.service_ids)
    except agent_keys.Failed as failure:
        raise _unavailable(key, failure) from failure
    # If this process dies, the sweep revokes the key.
    key.owner, key.due_at = owner.subject, timezone.now() + limits.MINTING_LEASE
    key.save()
    try:
        minted = agent_keys.mint(owner.credential, key.name, scope, key.expires_at)
    except agent_keys.Failed as failure:
        if failure.is_unclear:
            retire(key)
        else:
            key.delete()
        raise _unavailable(key, failure) from failure
    key.nyxid_id = minted.id
    with transaction.atomic():
        key.save(update_fields=["nyxid_id"])
        vault.put(key.vault_name(key.pk), minted.credential.secret.encode(), key.expires_at)
        audit.record_action(owner, "key_minted", key.name)


def _rows(key: MintedKey) -> QuerySet[Any]:
    return type(key)._default_manager.filter(pk=key.pk)


def _ids_in_nyxid(owner: Caller, key: MintedKey) -> list[str]:
    if key.nyxid_id:
        return [key.nyxid_id]
    return [each.id for each in records.read_agent_keys(owner.credential) if each.name == key.name]


def _unavailable(key: MintedKey, failure: agent_keys.Failed) -> Refusal:
    message = f"The {key.purpose} could not be given a key of its own. {failure}"
    next_action = f"The {key.purpose} was not saved. " + (
        "Try again shortly."
        if issubclass(failure.kind, Unavailable)
        else "Check that you may use its services."
    )
    return failure.kind(UNAVAILABLE, message, next_action).naming_its_code()
