"""The ways in which a notification leaves: the site's webhook, email and Apprise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.utils.crypto import salted_hmac

from approvals.channels import apprise_urls, mail, webhook
from approvals.models import Delivery

WEBHOOK, EMAIL = "webhook", "email"


@dataclass(frozen=True)
class Channel:
    # For logs. It holds no part of an address.
    name: str
    # Raises if the message was not taken.
    send: Callable[[Delivery], None]


def configured() -> dict[str, Channel]:
    """Return the channels by key. A key survives a reordering of the settings."""
    found = {}
    if settings.APPROVAL_WEBHOOK_URL:
        found[WEBHOOK] = Channel("the webhook", webhook.send)
    if settings.APPROVAL_EMAILS:
        found[EMAIL] = Channel("email", mail.send)
    for position, url in enumerate(settings.APPRISE_URLS, 1):
        key = salted_hmac("aevatar.apprise.v1", url, algorithm="sha256").hexdigest()
        found[f"apprise:{key}"] = Channel(
            f"Apprise URL {position}", partial(apprise_urls.send, url)
        )
    return found
