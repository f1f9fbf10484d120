"""This app's sections of the inbox."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import quorums, standing
from connected_services.callers.caller import Caller
from connected_services.nyxid.inventory import Listing, Obstacle
from connected_services.profiles import editing
from console import limits
from console.framework import waiting
from console.framework.home import section
from console.framework.wording import State
from console.pages import approval_groups
from console.sign_in.person import person_of
from foundation.deadlines import within
from foundation.refusals import Refusal

SECTION_ROWS = 10


@section("admin/home/approvals.html", position=10)
def approvals(person: Caller) -> dict[str, Any]:
    still_open = waiting.open_approvals(person)
    rows, total = approval_groups.inbox_entries(still_open, SECTION_ROWS), still_open.count()
    return {"rows": rows, "total": total, "has_more": total > sum(size for _, size in rows)}


@section("admin/home/uncertain.html", position=20)
def uncertain_calls(person: Caller) -> dict[str, Any] | None:
    calls = _section_context(waiting.uncertain_calls(person))
    return calls if calls["total"] else None


@section("admin/home/parked.html", position=30)
def parked_calls(person: Caller) -> dict[str, Any] | None:
    calls = _section_context(waiting.parked_calls(person))
    return calls if calls["total"] else None


@section("admin/home/standing.html", position=110)
def standing_approvals(person: Caller) -> dict[str, Any] | None:
    active = list(standing.visible_to(person.subject).active())
    return {"standing_approvals": active} if active else None


@section("admin/home/profiles.html", position=90)
def ignored_profiles(person: Caller) -> dict[str, Any] | None:
    profiles = editing.with_ignored_only_reads(person)
    return {"profiles": profiles} if profiles else None


@section("admin/home/services.html", position=200)
def services(person: Caller) -> dict[str, Any]:
    try:
        return within(limits.NYXID_PATIENCE, partial(_services_context, person))
    except TimeoutError:
        return {"is_late": True}


def services_view(request: HttpRequest) -> HttpResponse:
    """Return the section alone, however long NyxID takes."""
    return render(request, "admin/home/services.html", _services_context(person_of(request)))


def _services_context(person: Caller) -> dict[str, Any]:
    try:
        inventory = person.inventory
    except Refusal as problem:
        return {"problem": problem}
    # So that what waits for an organisation's admins reaches this inbox, or no longer does.
    quorums.note_roles(person)
    withheld = [row for row in inventory.listings if row.obstacle is Obstacle.SERVICE_NOT_ALLOWED]
    return {
        "services": [(row.instance, _state(row)) for row in inventory.listings],
        "some_withheld": bool(withheld),
        "all_withheld": len(withheld) == len(inventory.listings),
        "unreadable": inventory.unreadable,
    }


@section("admin/home/account.html", position=900)
def account(person: Caller) -> dict[str, Any]:
    return {"subject": person.subject, "is_operator": person.is_operator}


def _section_context(rows: QuerySet) -> dict[str, Any]:
    total = rows.count()
    return {"rows": rows[:SECTION_ROWS], "total": total, "has_more": total > SECTION_ROWS}


def _state(listing: Listing) -> State:
    if listing.obstacle is None:
        return State("Ready", "good")
    if listing.obstacle is Obstacle.SERVICE_NOT_ALLOWED:
        return State("Not granted", "plain")
    finding, _ = listing.obstacle.value
    return State("Not ready", "wait", f"It {finding}.")
