"""Creates an approval, and closes it once: approved, denied, expired or withdrawn."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from approvals import delivery, hooks, notifications
from approvals.errors import AlreadyClosed, NobodyToAsk, require_decider
from approvals.models import Approval, Approver, approval_page
from approvals.people import Person
from foundation import queue


@dataclass(frozen=True)
class Question:
    call_id: UUID
    digest: str
    owner: str
    owner_decides: bool
    requester: str
    account: str
    action: str
    risk: str
    why: str
    group: str = ""
    risk_words: str = ""
    summary: str = ""
    path_is_a_record: bool = False


def ask(question: Question) -> Approval:
    if not (question.owner_decides or Approver.objects.filter(account=question.owner).exists()):
        raise NobodyToAsk
    now = timezone.now()
    fields = {**asdict(question), "expires_at": now + settings.APPROVAL_LIFETIME}
    notify_at = now if delivery.is_configured() else None
    try:
        with transaction.atomic():
            leads_group = bool(question.group)
            approval = Approval.objects.create(
                **fields, leads_group=leads_group, notify_at=notify_at
            )
    except IntegrityError:
        # Another approval in its group is pending, and has notified the person already.
        approval = Approval.objects.create(**fields)
    if approval.notify_at:
        notifications.enqueue(approval.pk)
    return approval


def decide(person: Person, approval_id: UUID, *, approved: bool, reason: str = "") -> Approval:
    require_decider(person, approval_page(approval_id))
    approval = get_object_or_404(Approval.objects.for_approver(person.subject), pk=approval_id)
    status = Approval.Status.APPROVED if approved else Approval.Status.DENIED
    in_time = Approval.objects.filter(expires_at__gt=timezone.now())
    if not _close(in_time, approval, status, decided_by=person.subject, reason=reason):
        approval.refresh_from_db()
        is_overdue = approval.status == Approval.Status.PENDING
        raise AlreadyClosed(
            f"This approval is already {'expired' if is_overdue else approval.status}."
        )
    return approval


def decide_all(
    person: Person, approval_ids: Collection[UUID], *, approved: bool, reason: str = ""
) -> list[Approval]:
    """Decide the listed approvals, oldest first, skipping any that have closed meanwhile."""
    require_decider(person)
    listed = Approval.objects.for_approver(person.subject).filter(pk__in=approval_ids)
    in_order = list(listed.order_by("created_at").values_list("pk", flat=True))
    if len(in_order) < len(set(approval_ids)):
        raise Http404
    for approval_id in in_order:
        with suppress(AlreadyClosed):
            decide(person, approval_id, approved=approved, reason=reason)
    return list(listed.order_by("created_at"))


def withdraw(approval: Approval, actor: str) -> bool:
    return _close(Approval.objects.all(), approval, Approval.Status.WITHDRAWN, decided_by=actor)


def expire_overdue() -> None:
    overdue = Approval.objects.filter(
        status=Approval.Status.PENDING, expires_at__lte=timezone.now()
    )
    queue.for_batch(overdue, lambda approval: _close(overdue, approval, Approval.Status.EXPIRED))


def _close(among: QuerySet[Approval], approval: Approval, status: str, **details: Any) -> bool:
    changes = {"status": status, "decided_at": timezone.now(), "notify_at": None, **details}
    with transaction.atomic():
        if not among.filter(pk=approval.pk, status=Approval.Status.PENDING).update(**changes):
            return False
        approval.refresh_from_db()
        hooks.approval_closed.run(approval)
    return True
