"""Creates an approval, and closes it once: approved, denied, expired or withdrawn."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from approvals import delivery, hooks, notifications, quorums, standing
from approvals.errors import AlreadyClosed, CannotStand, NotAnApprover, require_decider
from approvals.models import Approval, Quorum, approval_page
from approvals.people import Person
from approvals.quorums import Requirement
from foundation import queue
from foundation.digests import digest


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
    operation: str = ""
    operation_words: str = ""
    # By default the owner's approval.
    requirements: tuple[Requirement, ...] = ()


@transaction.atomic
def ask(question: Question) -> Approval:
    now, owners = timezone.now(), (Requirement(owner=question.owner),)
    fields = {**vars(question), "expires_at": now + settings.APPROVAL_LIFETIME}
    requirements = fields.pop("requirements") or owners
    if question.group and requirements != owners:
        # A group has one notification, so its members must be for the same people.
        fields["group"] = digest("aevatar.group.v1", [question.group, repr(requirements)])[-64:]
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
    quorums.create(approval, requirements)
    if approval.notify_at:
        notifications.enqueue(approval.pk)
    return approval


def get_approval(person: Person, approval_id: UUID) -> Approval:
    """Return an approval that the person may see. This may query NyxID."""
    quorums.confirm_roles(person, Quorum.objects.filter(approval=approval_id))
    return get_object_or_404(Approval.objects.for_approver(person.subject), pk=approval_id)


def decide(
    person: Person,
    approval_id: UUID,
    *,
    approved: bool,
    reason: str = "",
    standing_terms: standing.Terms | None = None,
) -> Approval:
    """Record a person's answer. The approval stays pending while it needs other people's."""
    require_decider(person, approval_page(approval_id))
    get_approval(person, approval_id)
    with transaction.atomic():
        approval = Approval.objects.select_for_update().get(pk=approval_id)
        _require_open(approval)
        is_new = approved and quorums.count_approval(approval, person.subject, reason)
        if standing_terms and not (approved and standing.may_grant(approval, person.subject)):
            raise CannotStand
        if approved and approval.quorums.filter(missing__gt=0).exists():
            if is_new:
                hooks.approval_advanced.run(approval, person.subject)
            return approval
        status = Approval.Status.APPROVED if approved else Approval.Status.DENIED
        _close(Approval.objects.all(), approval, status, decided_by=person.subject, reason=reason)
        if standing_terms:
            standing.grant(approval, standing_terms)
    return approval


def is_repeat(person: Person, approval_id: UUID, *, approved: bool, reason: str = "") -> bool:
    """Whether this person closed the approval with this answer. Another reason is no repeat."""
    status = Approval.Status.APPROVED if approved else Approval.Status.DENIED
    same = Approval.objects.filter(pk=approval_id, status=status, decided_by=person.subject)
    return (same.filter(reason=reason) if reason else same).exists()


def decide_all(
    person: Person, approval_ids: Collection[UUID], *, approved: bool, reason: str = ""
) -> list[Approval]:
    """Decide the listed approvals, oldest first, skipping any that have closed meanwhile."""
    require_decider(person)
    quorums.confirm_roles(person, Quorum.objects.filter(approval__in=approval_ids))
    listed = Approval.objects.for_approver(person.subject).filter(pk__in=approval_ids)
    in_order = list(listed.order_by("created_at").values_list("pk", flat=True))
    if len(in_order) < len(set(approval_ids)):
        raise Http404
    theirs = Quorum.objects.open_to(person.subject).values("approval")
    if approved and listed.filter(quorums__isnull=False).exclude(pk__in=theirs).exists():
        raise NotAnApprover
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
        notifications.announce_end(approval)
    return True


def _require_open(approval: Approval) -> None:
    is_pending = approval.status == Approval.Status.PENDING
    if not is_pending or approval.expires_at <= timezone.now():
        raise AlreadyClosed(
            f"This approval is already {'expired' if is_pending else approval.status}."
        )
