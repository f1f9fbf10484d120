"""Notifies approvers of a pending approval, with a link to its page but none of its request."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils import timezone

from approvals import delivery, limits, quorums
from approvals.models import Approval
from foundation import queue


def enqueue(approval_id: UUID) -> None:
    queue.publish("approvals.tasks.notify", approval_id)


def enqueue_overdue() -> None:
    # A worker only sends a notification that is due, so the claim must leave it due.
    queue.sweep(
        Approval.objects.filter(status=Approval.Status.PENDING),
        lambda approval: enqueue(approval.pk),
        due_field="notify_at",
        grace=limits.NOTIFICATION_REDELIVERY,
        retry_after=timedelta(),
    )


def notify(approval_id: UUID) -> None:
    pending = Approval.objects.filter(pk=approval_id, status=Approval.Status.PENDING)
    delivery.attempt(
        pending.filter(notify_at__lte=timezone.now()),
        _compose,
        finish=lambda: pending.update(notify_at=None),
        due_field="notify_at",
        count_field="notify_attempts",
    )


def _compose(approval: Approval) -> delivery.Notification:
    approvers = quorums.people_asked(approval)
    text = render_to_string("approvals/notification.txt", {"approval": approval})
    event = _event(approval, approvers)
    return delivery.Notification(approvers, event, f"Approval needed: {approval}", text)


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
