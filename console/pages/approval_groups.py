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


def open_in_group(person: Caller, approval: Approval) -> QuerySet[Approval]:
    if not approval.group:
        return Approval.objects.none()
    return waiting.open_approvals(person).filter(group=approval.group)


def request_cards(approvals: QuerySet[Approval]) -> list[dict[str, Any]]:
    """Return a card with the whole request for each approval that fits on one page."""
    cards, chars = [], 0
    for approval in approvals[:LISTED_REQUESTS]:
        card = call_details.request_context(partial(payloads.frozen_request, approval.call_id))
        cards.append(card | {"approval": approval})
        chars += len(repr(card["frozen"]))
        if chars > LISTED_CHARS:
            break
    return cards


def inbox_entries(approvals: QuerySet[Approval], limit: int) -> list[tuple[Approval, int]]:
    """Return the inbox's (approval, count) entries, soonest to expire first, one per group."""
    found = [(approval, 1) for approval in approvals.filter(group="")[:limit]]
    groups = approvals.exclude(group="").values("group")
    counted = groups.annotate(size=Count("pk"), soonest=Min("expires_at")).order_by("soonest")
    for group in counted[:limit]:
        # A destructive member represents the group, if there is one: "destructive" sorts first.
        members = approvals.filter(group=group["group"]).order_by("risk", "expires_at")
        found += [(approval, group["size"]) for approval in members[:1]]
    return sorted(found, key=lambda entry: entry[0].expires_at)[:limit]
