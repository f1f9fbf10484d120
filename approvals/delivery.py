"""Sends notifications, with retries: by the site's signed webhook if it has one, or by email."""

import hashlib
import hmac
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals import limits
from approvals.models import Contact
from foundation.queue import Row

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notification:
    # The NyxID subjects of the people to email.
    recipients: list[str]
    # The webhook's body. Its `url` is the page that the notification links to.
    event: dict[str, Any]
    title: str
    text: str


def is_configured() -> bool:
    return bool(settings.APPROVAL_WEBHOOK_URL or settings.APPROVAL_EMAILS)


def attempt(
    unsent: QuerySet[Row],
    compose: Callable[[Row], Notification],
    finish: Callable[[], object],
    *,
    due_field: str = "due_at",
    count_field: str = "attempts",
) -> None:
    """Claim a row's next attempt and send its notification.

    `unsent` selects the row, and must stop matching once either field has been advanced. `finish`
    ends the retries, and is called after a delivery or before the last attempt.
    """
    if (row := unsent.first()) is None:
        return
    attempts, retry_at = getattr(row, count_field) + 1, timezone.now() + limits.NOTIFICATION_RETRY
    # The retry is scheduled first, so the notification survives a worker that dies sending it.
    with transaction.atomic():
        if not unsent.update(**{due_field: retry_at, count_field: attempts}):
            return
        if attempts >= limits.NOTIFICATION_ATTEMPTS:
            finish()
    if _deliver(compose(row)):
        finish()


def _deliver(notification: Notification) -> bool:
    try:
        if settings.APPROVAL_WEBHOOK_URL:
            _post_webhook(notification.event)
        else:
            _send_email(notification)
    except (OSError, httpx.HTTPError) as error:
        # The error's text may contain the webhook's address, which is often itself a secret.
        url = notification.event["url"]
        logger.warning("Notifying of %s failed: %s", url, type(error).__name__)
        return False
    return True


def _send_email(notification: Notification) -> None:
    contacts = Contact.objects.filter(subject__in=notification.recipients).exclude(email="")
    if addresses := [contact.email for contact in contacts]:
        send_mail(notification.title, notification.text, None, addresses)
    else:
        url = notification.event["url"]
        logger.warning("Nobody to notify of %s has a known email address", url)


def _post_webhook(event: dict[str, Any]) -> None:
    body, sent_at = json.dumps(event).encode(), int(time.time())
    secret = settings.APPROVAL_WEBHOOK_SECRET.encode()
    signature = hmac.new(secret, b"%d.%b" % (sent_at, body), hashlib.sha256).hexdigest()
    headers = {
        "content-type": "application/json",
        "aevatar-signature": f"t={sent_at},v1={signature}",
    }
    with httpx.stream(
        "POST",
        settings.APPROVAL_WEBHOOK_URL,
        content=body,
        headers=headers,
        timeout=limits.NOTIFICATION_TIMEOUT,
    ) as response:
        response.raise_for_status()
