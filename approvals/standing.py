"""Standing approvals: granting, using and withdrawing them."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from approvals import hooks, quorums
from approvals.errors import require_decider
from approvals.models import Approval, Quorum, StandingApproval
from approvals.models.standing import StandingQuerySet
from approvals.people import Person
from approvals.quorums import Requirement


@dataclass(frozen=True)
class Terms:
    seconds: int
    calls: int


def may_grant(approval: Approval, subject: str) -> bool:
    return bool(approval.operation) and quorums.suffices_alone(approval, subject)


def grant(approval: Approval, terms: Terms) -> None:
    expires_at = timezone.now() + timedelta(seconds=terms.seconds)
    standing = StandingApproval.objects.create(
        approval=approval, expires_at=expires_at, calls=terms.calls
    )
    hooks.standing_changed.run(standing, approval.decided_by)


def visible_to(subject: str) -> StandingQuerySet:
    # Starting from the person's approvals would read every one that they have ever had.
    is_seen = Exists(Approval.objects.for_approver(subject).filter(pk=OuterRef("pk")))
    return StandingApproval.objects.filter(is_seen).select_related("approval")


def covers(operation: str, requirements: tuple[Requirement, ...]) -> bool:
    return bool(_covering(StandingApproval.objects.active(), operation, requirements))


def use(operation: str, requirements: tuple[Requirement, ...], call_id: UUID) -> bool:
    """Count a call against a standing approval, if one covers it. Call this in a transaction."""
    in_force = StandingApproval.objects.in_force()
    if _covering(in_force.filter(uses__call_id=call_id), operation, requirements):
        return True
    for standing in _covering(in_force.active(), operation, requirements):
        if in_force.active().filter(pk=standing.pk).update(used=F("used") + 1):
            standing.uses.create(call_id=call_id)
            hooks.standing_used.run(standing, call_id)
            return True
    return False


def withdraw(person: Person, approval_id: UUID) -> StandingApproval:
    require_decider(person)
    quorums.confirm_roles(person, Quorum.objects.filter(approval=approval_id))
    standing = get_object_or_404(visible_to(person.subject), pk=approval_id)
    _withdraw(standing, person.subject)
    return standing


def withdraw_all() -> None:
    for standing in StandingApproval.objects.in_force():
        _withdraw(standing, actor="")


@transaction.atomic
def _withdraw(standing: StandingApproval, actor: str) -> None:
    in_force = StandingApproval.objects.in_force().filter(pk=standing.pk)
    if in_force.update(withdrawn_at=timezone.now(), withdrawn_by=actor):
        standing.refresh_from_db()
        hooks.standing_changed.run(standing, actor)


def _covering(
    among: QuerySet[StandingApproval], operation: str, requirements: tuple[Requirement, ...]
) -> list[StandingApproval]:
    if not operation:
        return []
    alike = among.filter(approval__operation=operation).select_related("approval")
    return [each for each in alike if quorums.are_met(requirements, [each.approval.decided_by])]
