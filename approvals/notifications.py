"""Telling approvers, once, that something waits. The message only links to the page."""

import hashlib
import hmac
import json
import logging
import time
from uuid import UUID

import httpx
from celery import current_app
from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.utils import timezone
from kombu.exceptions import OperationalError

from approvals import limits
from approvals.models import Approval, Approver, Contact

logger = logging.getLogger(__name__)


def is_configured() -> bool:
    return bool(settings.APPROVAL_WEBHOOK_URL or settings.APPROVAL_EMAILS)


def enqueue(approval_id: UUID) -> None:
    try:
        current_app.send_task("approvals.tasks.notify", [str(approval_id)])
    except (OperationalError, OSError):
        logger.warning("The broker is down; the sweep will send notification %s", approval_id)


def enqueue_overdue() -> None:
    now = timezone.now()
    overdue = Approval.objects.filter(
        status=Approval.Status.PENDING, notify_at__lte=now - limits.NOTIFICATION_REDELIVERY
    )
    for approval_id in overdue.values_list("pk", flat=True)[: limits.SWEEP_BATCH]:
        if overdue.filter(pk=approval_id).update(notify_at=now):
            enqueue(approval_id)


def notify(approval_id: UUID) -> None:
    now = timezone.now()
    waiting = Approval.objects.filter(pk=approval_id, status=Approval.Status.PENDING)
    due = waiting.filter(notify_at__lte=now)
    if (approval := due.first()) is None:
        return
    # The next try is booked first, so a worker that dies here does not take the notice with it.
    attempts = approval.notify_attempts + 1
    next_try = now + limits.NOTIFICATION_RETRY if attempts < limits.NOTIFICATION_ATTEMPTS else None
    if not due.update(notify_at=next_try, notify_attempts=attempts):
        return
    try:
        if settings.APPROVAL_WEBHOOK_URL:
            _post_webhook(approval)
        else:
            _send_email(approval)
    except (OSError, httpx.HTTPError) as error:
        # The error's text may hold the webhook's address, which is often itself a secret.
        logger.warning("Notification %s failed: %s", approval_id, type(error).__name__)
    else:
        waiting.update(notify_at=None)


def _approvers(approval: Approval) -> list[str]:
    if approval.owner_decides:
        return [approval.owner]
    return list(Approver.objects.filter(account=approval.owner).values_list("person", flat=True))


def _send_email(approval: Approval) -> None:
    contacts = Contact.objects.filter(subject__in=_approvers(approval)).exclude(email="")
    if not contacts:
        logger.warning("No approver of %s has a known email address", approval.pk)
        return
    send_mail(
        f"Approval needed: {approval}",
        render_to_string("approvals/notification.txt", {"approval": approval}),
        None,
        [contact.email for contact in contacts],
    )


def _post_webhook(approval: Approval) -> None:
    event = {
        "type": "approval.requested",
        "approval_id": str(approval.pk),
        "approvers": _approvers(approval),
        "requester": approval.requester,
        "account": approval.account,
        "action": approval.action,
        "risk": approval.risk,
        "expires_at": approval.expires_at.isoformat(),
        "url": approval.url,
    }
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
