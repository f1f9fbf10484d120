"""Telling approvers, once, that something waits. The message only links to the page."""

import logging
from typing import Any
from uuid import UUID

from celery import current_app
from django.template.loader import render_to_string
from django.utils import timezone
from kombu.exceptions import OperationalError

from approvals import delivery, limits
from approvals.models import Approval, Approver

logger = logging.getLogger(__name__)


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
    approvers = _approvers(approval)
    text = render_to_string("approvals/notification.txt", {"approval": approval})
    event = _event(approval, approvers)
    if delivery.deliver(approvers, event, f"Approval needed: {approval}", text):
        waiting.update(notify_at=None)


def _approvers(approval: Approval) -> list[str]:
    if approval.owner_decides:
        return [approval.owner]
    return list(Approver.objects.filter(account=approval.owner).values_list("person", flat=True))


def _event(approval: Approval, approvers: list[str]) -> dict[str, Any]:
    return {
        "type": "approval.requested",
        "approval_id": str(approval.pk),
        "approvers": approvers,
        "requester": approval.requester,
        "account": approval.account,
        "action": approval.action,
        "risk": approval.risk,
        "expires_at": approval.expires_at.isoformat(),
        "url": approval.url,
    }
