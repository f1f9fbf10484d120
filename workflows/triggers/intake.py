"""Receives a delivery: verifies it, filters it and commits it. NyxID is not called."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from connected_services import vault
from connected_services.api.formats import read_body
from connected_services.expressions import ExpressionError
from foundation.refusals import Refusal, TooManyRequests, too_many
from workflows import limits
from workflows.models import Delivery, Trigger
from workflows.models.triggers import DeliveryStatus, Signature
from workflows.triggers import filters, incidents, signatures
from workflows.triggers.signatures import Message

_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Receipt:
    delivery: Delivery
    is_repeat: bool


def receive(trigger_id: UUID, request: HttpRequest) -> Receipt:
    """Commit a signed delivery, or find the one that it repeats."""
    trigger = Trigger.objects.filter(pk=trigger_id).first()
    if trigger is None or not (secret := vault.get(trigger.vault_name("secret"))):
        raise no_such_trigger()
    with _noting_refusals(trigger):
        body = read_body(request, limits.DELIVERY_BYTES)
        message = signatures.verify(trigger.signature, secret.decode(), request.headers, body)
        if earlier := _earlier(trigger, message):
            return Receipt(earlier, is_repeat=True)
        _require_rate(trigger)
        delivery = judged(trigger, message)
        if delivery.status == DeliveryStatus.WAITING:
            _require_room(trigger)
    try:
        commit(delivery, message.body)
    except IntegrityError:
        # Another host has committed it meanwhile, or the trigger has been deleted.
        if earlier := _earlier(trigger, message):
            return Receipt(earlier, is_repeat=True)
        raise no_such_trigger() from None
    return Receipt(delivery, is_repeat=False)


def judged(trigger: Trigger, message: Message) -> Delivery:
    """Return an unsaved delivery, whose status says whether it is to start a run."""
    delivery = Delivery(
        trigger=trigger,
        external_id=message.id,
        event=message.event,
        body_digest=message.body_digest,
    )
    try:
        if (trigger.signature, message.event) == (Signature.GITHUB, "ping"):
            delivery.status = DeliveryStatus.PING
        elif filters.passes(trigger.when, message):
            delivery.status = DeliveryStatus.WAITING
        else:
            delivery.status = DeliveryStatus.FILTERED
    except ExpressionError as error:
        delivery.status, delivery.filter_error = DeliveryStatus.FILTER_FAILED, str(error)
    return delivery


@transaction.atomic
def commit(delivery: Delivery, body: str) -> None:
    """Save a new delivery with its body. Raises IntegrityError if it repeats another."""
    delivery.save(force_insert=True)
    kept_until = delivery.created_at + settings.PAYLOAD_RETENTION
    if delivery.status == DeliveryStatus.WAITING:
        # It can still be replayed after it has waited in vain.
        kept_until += limits.DELIVERY_WAIT
        Trigger.enqueue(delivery.trigger_id)
    elif delivery.status == DeliveryStatus.FILTER_FAILED:
        # After the commit, since a deletion locks the trigger before its incidents.
        news = ("TRIGGER_FILTER_FAILED", "The filter failed on a delivery.")
        transaction.on_commit(partial(incidents.record, delivery.trigger, *news))
    vault.put(delivery.vault_name, body.encode(), kept_until)


def no_such_trigger() -> Refusal:
    return Refusal("TRIGGER_NOT_FOUND", "There is no such trigger.", "Check its id.", status=404)


@contextmanager
def _noting_refusals(trigger: Trigger) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        is_signed = isinstance(refusal, TooManyRequests) or refusal.code == signatures.UNREADABLE
        incidents.record(trigger, refusal.code, refusal.message, is_signed=is_signed)
        raise


def _earlier(trigger: Trigger, message: Message) -> Delivery | None:
    # Repeating each constraint's condition lets the database use its partial index.
    rows = trigger.deliveries.order_by()
    found = list(rows.filter(replay_of=None, external_id=message.id))
    if message.body_digest and not found:
        found = list(rows.exclude(body_digest="").filter(body_digest=message.body_digest))
    return found[0] if found else None


def _require_rate(trigger: Trigger) -> None:
    recent = trigger.deliveries.filter(created_at__gt=timezone.now() - _MINUTE)
    if _has_reached(recent, limits.DELIVERIES_PER_MINUTE):
        message = f"The trigger has had {limits.DELIVERIES_PER_MINUTE:,} deliveries in a minute."
        raise _come_back("TRIGGER_RATE_LIMITED", message)


def _require_room(trigger: Trigger) -> None:
    if _has_reached(trigger.waiting(), limits.WAITING_DELIVERIES):
        message = f"The trigger has {limits.WAITING_DELIVERIES:,} deliveries waiting."
        raise _come_back("TRIGGER_BACKLOG_FULL", message)


def _has_reached(deliveries: QuerySet[Delivery], most: int) -> bool:
    # There is no lock, so concurrent requests may each take the last place.
    return deliveries.order_by()[most - 1 :].exists()


def _come_back(code: str, message: str) -> Refusal:
    next_action = "This delivery was not kept. Send it again later."
    return too_many(code, message, next_action, retry_after=_MINUTE.seconds)
