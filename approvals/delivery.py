"""Delivers notifications. Each destination has its own row, and so its own retries."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from approvals import channels, limits
from approvals.channels.errors import NotDelivered
from approvals.models import Approval, Delivery
from foundation import queue

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notification:
    # The NyxID subjects of the people to email.
    recipients: Collection[str]
    # The webhook's body. Its `url` is the page that the notification links to.
    event: dict[str, Any]
    title: str
    # Each channel adds the link.
    text: str
    asks_for: Approval | None = None


def is_configured() -> bool:
    return bool(channels.configured())


def add(notification: Notification) -> None:
    """Queue a notification on every channel. Call it in the transaction that causes it."""
    message = dict(vars(notification))
    recipients = message.pop("recipients")
    for channel in channels.configured():
        for recipient in recipients if channel == channels.EMAIL else [""]:
            _add(channel=channel, recipient=recipient, **message)


def add_event(event: dict[str, Any]) -> None:
    """Queue something that is only for the webhook, likewise."""
    if channels.WEBHOOK in channels.configured():
        _add(channel=channels.WEBHOOK, event=event)


def enqueue_overdue() -> None:
    queue.sweep(Delivery.objects.all(), _enqueue, retry_after=limits.NOTIFICATION_REDELIVERY)


def attempt(delivery_id: UUID, attempts: int) -> None:
    """Make the next attempt. `attempts` is the count when it was queued, so a repeat is void."""
    row = Delivery.objects.filter(pk=delivery_id)
    if (delivery := row.select_related("asks_for").filter(attempts=attempts).first()) is None:
        return
    channel = channels.configured().get(delivery.channel)
    is_answered = delivery.asks_for and delivery.asks_for.status != Approval.Status.PENDING
    if channel is None:
        logger.warning("Dropped %s: its channel is no longer in the settings", delivery)
    if channel is None or is_answered or (_claim(delivery) and _send(channel, delivery)):
        row.delete()


def _add(**fields: Any) -> None:
    due_at = timezone.now() + limits.NOTIFICATION_REDELIVERY
    _enqueue(Delivery.objects.create(**fields, due_at=due_at))


def _enqueue(delivery: Delivery) -> None:
    queue.publish("approvals.tasks.deliver", delivery.pk, delivery.attempts)


def _is_last(delivery: Delivery) -> bool:
    return delivery.attempts + 1 >= limits.NOTIFICATION_ATTEMPTS


@transaction.atomic
def _claim(delivery: Delivery) -> bool:
    """Book the retry before sending, so that the message survives a worker that dies with it."""
    row = Delivery.objects.filter(pk=delivery.pk)
    retry = {
        "attempts": delivery.attempts + 1,
        "due_at": timezone.now() + limits.NOTIFICATION_RETRY,
    }
    is_claimed = bool(row.filter(attempts=delivery.attempts).update(**retry))
    if is_claimed and _is_last(delivery):
        row.delete()
    return is_claimed


def _send(channel: channels.Channel, delivery: Delivery) -> bool:
    try:
        channel.send(delivery)
    except Exception as error:
        # Another's text may contain the channel's address, which is often itself a secret.
        cause = str(error) if isinstance(error, NotDelivered) else type(error).__name__
        then = "Giving up" if _is_last(delivery) else "It will be tried again"
        logger.warning("Sending %s by %s failed: %s. %s", delivery, channel.name, cause, then)
        return False
    return True
