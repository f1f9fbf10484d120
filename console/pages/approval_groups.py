"""Approvals that arose together, such as a fan-out's writes."""

from functools import partial
from typing import Any

from django.db.models import Count, Min, QuerySet

from approvals.models import Approval
from connected_services.callers.caller import Caller
from connected_services.execution import payloads
from console.framework import call_details, waiting
from foundation.limits import MIB

# One page lists this much of a group. The rest comes up once these are decided.
LISTED_REQUESTS = 200
LISTED_CHARS = 2 * MIB


def open_with(person: Caller, approval: Approval) -> QuerySet[Approval]:
    if not approval.group:
        return Approval.objects.none()
    return waiting.open_approvals(person).filter(group=approval.group)


def listed(approvals: QuerySet[Approval]) -> list[dict[str, Any]]:
    """Each with its whole request, for admin/parts/request.html."""
    cards, chars = [], 0
    for approval in approvals[:LISTED_REQUESTS]:
        card = call_details.request_context(partial(payloads.frozen_request, approval.call_id))
        cards.append(card | {"approval": approval})
        chars += len(repr(card["frozen"]))
        if chars > LISTED_CHARS:
            break
    return cards


def entries(approvals: QuerySet[Approval], limit: int) -> list[tuple[Approval, int]]:
    """The most urgent, each with how many it stands for. A group makes one entry."""
    found = [(approval, 1) for approval in approvals.filter(group="")[:limit]]
    groups = approvals.exclude(group="").values("group")
    counted = groups.annotate(size=Count("pk"), soonest=Min("expires_at")).order_by("soonest")
    for group in counted[:limit]:
        # A member that deletes speaks for it, if there is one: "destructive" sorts first.
        members = approvals.filter(group=group["group"]).order_by("risk", "expires_at")
        found += [(approval, group["size"]) for approval in members[:1]]
    return sorted(found, key=lambda entry: entry[0].expires_at)[:limit]
