"""Announces an approval and its end, with a link to its page but no query or body."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.template.loader import render_to_string

from approvals import delivery, limits, quorums
from approvals.models import Approval
from foundation import queue


def enqueue(approval_id: UUID) -> None:
    queue.publish("approvals.tasks.notify", approval_id)


def enqueue_overdue() -> None:
    queue.sweep(
        Approval.objects.filter(status=Approval.Status.PENDING),
        lambda approval: enqueue(approval.pk),
        due_field="notify_at",
        grace=limits.NOTIFICATION_REDELIVERY,
        retry_after=timedelta(),
    )


@transaction.atomic
def notify(approval_id: UUID) -> None:
    """Hand a pending approval's notification to the channels, once."""
    pending = Approval.objects.filter(pk=approval_id, status=Approval.Status.PENDING)
    if pending.exclude(notify_at=None).update(notify_at=None):
        delivery.add(_request(pending.get()))


def announce_end(approval: Approval) -> None:
    """Tell the webhook how an approval closed. Call it in the transaction that closes it."""
    if not delivery.is_configured():
        return
    is_approved = approval.status == Approval.Status.APPROVED
    ending = {
        "status": approval.status,
        "decided_by": approval.decided_by or None,
        "approved_by": sorted(quorums.approvers_of(approval)) if is_approved else [],
        "decided_at": approval.decided_at and approval.decided_at.isoformat(),
    }
    delivery.add_event(_event("approval.decided", approval) | ending)


def _request(approval: Approval) -> delivery.Notification:
    approvers = quorums.people_asked(approval)
    asking = {"approvers": approvers, "expires_at": approval.expires_at.isoformat()}
    return delivery.Notification(
        approvers,
        _event("approval.requested", approval) | asking,
        f"Approval needed: {approval}",
        render_to_string("approvals/notification.txt", {"approval": approval}).strip(),
        asks_for=approval,
    )


def _event(type: str, approval: Approval) -> dict[str, Any]:
    return {
        "type": type,
        "approval_id": str(approval.pk),
        "call_id": str(approval.call_id),
        "group": approval.group or None,
        "requester": approval.requester,
        "account": approval.account,
        "action": approval.action,
        "risk": approval.risk,
        "url": approval.url,
    }
