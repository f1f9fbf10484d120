"""A schedule's own NyxID key, from before it is minted until it is revoked or has expired."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from connected_services import audit, vault
from connected_services.callers.bearer import agent_of
from connected_services.callers.caller import Caller
from connected_services.models import SignIn
from connected_services.nyxid import agent_keys, records
from connected_services.nyxid.credentials import Credential
from console.sign_in import tokens
from foundation.refusals import Refusal, Unavailable
from workflows import limits
from workflows.models import Schedule, ScheduleKey, Workflow
from workflows.models.schedules import KeyState

logger = logging.getLogger(__name__)

UNAVAILABLE = "DURABLE_AUTHORIZATION_UNAVAILABLE"


def mint(
    owner: Caller, workflow: Workflow, name: str, service_ids: list[str], expires_at: datetime
) -> ScheduleKey:
    """Create a key at NyxID. The sweep revokes it unless it is activated soon."""
    try:
        scope = agent_keys.plan(owner.credential, service_ids)
    except agent_keys.Failed as failure:
        raise _unavailable(failure) from failure
    key = ScheduleKey.objects.create(
        workflow=workflow,
        service_ids=service_ids,
        schedule_name=name,
        owner=owner.subject,
        expires_at=expires_at,
        due_at=timezone.now() + limits.MINTING_LEASE,
    )
    try:
        minted = agent_keys.mint(owner.credential, key.name, scope, expires_at)
    except agent_keys.Failed as failure:
        if failure.is_unclear:
            retire(key)
            revoke_pending(owner)
        else:
            key.delete()
        raise _unavailable(failure) from failure
    key.nyxid_id = minted.id
    with transaction.atomic():
        key.save(update_fields=["nyxid_id"])
        vault.put(_name(key), minted.credential.secret.encode(), expires_at)
        audit.record_action(owner, "key_minted", key.name)
    return key


def activate(key: ScheduleKey, schedule: Schedule) -> None:
    """Make this the schedule's key, and retire the previous one. Hold the schedule's lock."""
    if earlier := schedule.key:
        retire(earlier)
    minting = ScheduleKey.objects.filter(pk=key.pk, state=KeyState.MINTING)
    if not minting.update(state=KeyState.ACTIVE, schedule=schedule):
        raise _unavailable(agent_keys.Failed("Making it took too long.", kind=Unavailable))


def schedule_expiry_warning(schedule: Schedule) -> None:
    """Set when to warn of the key's expiry. A one-shot's key lasts long enough to need none."""
    notice = limits.KEY_WARNING if schedule.cron else timedelta()
    schedule.keys.filter(state=KeyState.ACTIVE).update(due_at=F("expires_at") - notice)


def caller_for(key: ScheduleKey) -> Caller | None:
    """Return the caller that the schedule's runs act as, or None once the key has expired."""
    if (stored := vault.get(_name(key))) is None:
        return None
    credential = Credential(stored.decode())
    return Caller(key.owner, agent_of(credential), credential)


@transaction.atomic
def retire(key: ScheduleKey) -> None:
    """Stop using the key, and mark it for revocation, which needs its owner's credential."""
    if ScheduleKey.objects.filter(pk=key.pk, state=key.state).update(
        state=KeyState.REVOCATION_PENDING, due_at=timezone.now()
    ):
        vault.drop(_name(key))


def pending() -> QuerySet[ScheduleKey]:
    return ScheduleKey.objects.filter(state=KeyState.REVOCATION_PENDING)


def revoke_pending(owner: Caller) -> None:
    """Revoke the owner's retired keys at NyxID. One that fails stays pending."""
    if owner.is_person:
        for key in pending().filter(owner=owner.subject)[: limits.REVOKED_AT_ONCE]:
            if not _revoke(owner, key):
                break


def sign_ins_of(subject: str) -> QuerySet[SignIn]:
    live = SignIn.objects.filter(subject=subject, expires_at__gt=timezone.now())
    return live.order_by("-expires_at")


def revoke_with_a_sign_in(key_id: UUID) -> None:
    for key in pending().filter(pk=key_id):
        for sign_in in sign_ins_of(key.owner)[:1]:
            with suppress(Refusal):
                token = tokens.latest_token(sign_in.pk)
                _revoke(Caller(key.owner, "browser", token, is_person=True), key)


def _revoke(owner: Caller, key: ScheduleKey) -> bool:
    try:
        found = _ids_in_nyxid(owner, key)
        for nyxid_id in found:
            agent_keys.revoke(owner.credential, nyxid_id)
    except (agent_keys.Failed, Refusal) as error:
        logger.warning("Could not revoke schedule key %s: %s", key.pk, error)
        return False
    # A request whose answer was lost may yet make the key.
    if found or timezone.now() - key.created_at > limits.MINTING_LEASE:
        with transaction.atomic():
            if pending().filter(pk=key.pk).update(state=KeyState.ENDED, due_at=None) and found:
                audit.record_action(owner, "key_revoked", key.name)
    return True


def _ids_in_nyxid(owner: Caller, key: ScheduleKey) -> list[str]:
    if key.nyxid_id:
        return [key.nyxid_id]
    return [each.id for each in records.read_agent_keys(owner.credential) if each.name == key.name]


def _unavailable(failure: agent_keys.Failed) -> Refusal:
    message = f"The schedule could not be given a key of its own. {failure}"
    next_action = "The schedule was not saved. " + (
        "Try again shortly."
        if issubclass(failure.kind, Unavailable)
        else "Check that you may use its services."
    )
    return failure.kind(UNAVAILABLE, message, next_action).naming_its_code()


def _name(key: ScheduleKey) -> str:
    return f"schedule-key:{key.pk}"
