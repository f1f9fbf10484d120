"""Queries for the approvals and calls that wait for a person."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.models import Approval
from connected_services.callers.caller import Caller
from connected_services.execution.actions import visible_calls
from connected_services.models.call import UNDER_WAY, Call, ReadBack, Status


def open_approvals(person: Caller) -> QuerySet[Approval]:
    mine = Approval.objects.awaiting(person.subject)
    return mine.filter(expires_at__gt=timezone.now()).order_by("expires_at")


def left_to_others(person: Caller) -> QuerySet[Approval]:
    """Return the open approvals that the person can see and deny, but not advance."""
    seen = Approval.objects.for_approver(person.subject)
    still_open = seen.filter(status=Approval.Status.PENDING, expires_at__gt=timezone.now())
    return still_open.exclude(pk__in=open_approvals(person).values("pk")).order_by("expires_at")


def uncertain_calls(person: Caller) -> QuerySet[Call]:
    """Return the person's uncertain calls that no read-back is going to resolve."""
    uncertain = visible_calls(person).filter(UNDER_WAY, status=Status.UNCERTAIN)
    return uncertain.exclude(read_back__in=[ReadBack.PENDING, ReadBack.RUNNING])


def parked_calls(person: Caller) -> QuerySet[Call]:
    waits_in_nyxid = Q(status=Status.APPROVAL_REQUIRED) & ~Q(nyxid_approval_id="")
    is_parked = Q(status=Status.AUTHORIZATION_REQUIRED) | waits_in_nyxid
    return visible_calls(person).filter(UNDER_WAY, is_parked)
