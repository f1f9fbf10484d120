"""Sends one person a plain-text email."""

import logging

from django.core.mail import EmailMessage, get_connection

from approvals import limits
from approvals.channels.inert import without_links
from approvals.models import Contact, Delivery

logger = logging.getLogger(__name__)


def send(delivery: Delivery) -> None:
    contact = Contact.objects.filter(subject=delivery.recipient).exclude(email="").first()
    if contact is None:
        logger.warning("%s has no known email address, and misses %s", delivery.recipient, delivery)
        return
    EmailMessage(
        without_links(delivery.title),
        f"{without_links(delivery.text)}\n\n{delivery.url}\n",
        to=[contact.email],
        # So that nobody's out-of-office reply answers it.
        headers={"Auto-Submitted": "auto-generated"},
        connection=get_connection(timeout=limits.NOTIFICATION_TIMEOUT),
    ).send()
