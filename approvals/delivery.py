"""Telling people something: by the site's signed webhook if it has one, or else by email."""

import hashlib
import hmac
import json
import logging
import time
from typing import Any

import httpx
from django.conf import settings
from django.core.mail import send_mail

from approvals import limits
from approvals.models import Contact

logger = logging.getLogger(__name__)


def is_configured() -> bool:
    return bool(settings.APPROVAL_WEBHOOK_URL or settings.APPROVAL_EMAILS)


def deliver(people: list[str], event: dict[str, Any], title: str, text: str) -> bool:
    """False if it is worth trying again."""
    try:
        if settings.APPROVAL_WEBHOOK_URL:
            _post_webhook(event)
        else:
            _send_email(people, event["url"], title, text)
    except (OSError, httpx.HTTPError) as error:
        # The error's text may hold the webhook's address, which is often itself a secret.
        logger.warning("Notifying of %s failed: %s", event["url"], type(error).__name__)
        return False
    return True


def _send_email(people: list[str], url: str, title: str, text: str) -> None:
    contacts = Contact.objects.filter(subject__in=people).exclude(email="")
    if contacts:
        send_mail(title, text, None, [contact.email for contact in contacts])
    else:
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
