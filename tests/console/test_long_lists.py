"""A list reads one stretch of time, and leads on to the rest."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from connected_services.models import Call
from console import limits
from tests.support.factories import ApproverFactory
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.studio import Studio, assign, workflow
from workflows.models import Run

CALLS = "/admin/connected_services/call/"


@pytest.fixture
def history(db, monkeypatch):
    """Makes an owner's calls, a day apart and newest first, with lists that hold three."""
    monkeypatch.setattr(limits, "LISTED_ROWS", 3)
    monkeypatch.setattr(limits, "SEARCHED_ROWS", 5)

    def make(owner, count, name="mine", apart=timedelta(days=1)):
        now, made = timezone.now(), []
        for n in range(count):
            call = Call.objects.create(
                owner=owner.id,
                caller="first-party",
                method="GET",
                path=f"/{name}/{n}",
                resource_id=f"{name}-{n}",
                risk="read_only",
                is_read=True,
                status="success",
            )
            Call.objects.filter(pk=call.pk).update(created_at=now - n * apart)
            made.append(call)
        return made

    return make


def paths(page):
    return re.findall(r">GET (/\w+/\d+)<", page)


def stretches(visitor, **query):
    found, page = [], visitor.read_page(CALLS, **query)
    while True:
        found.append(paths(page))
        if not (older := re.search(r'href="([^"]+)">Look further back', page)):
            return found
        page = visitor.read_page(CALLS + html.unescape(older[1]))


@pytest.mark.past_limit("LISTED_ROWS")
def test_going_back_shows_every_call_once_and_in_order(history, visit, owner):
    history(owner, 7)

    found = stretches(visit(owner))

    assert [len(each) for each in found] == [3, 3, 1]
    assert [path for each in found for path in each] == [f"/mine/{n}" for n in range(7)]


@pytest.mark.past_limit("SEARCHED_ROWS")
def test_a_search_goes_back_in_longer_strides(history, visit, owner):
    history(owner, 9)

    assert [len(each) for each in stretches(visit(owner), q="mine")] == [3, 5, 1]


def test_nothing_is_lost_among_several_owners_or_calls_made_at_once(history, visit, owner, sandbox):
    organisation = sandbox.organisation()
    ApproverFactory(account=organisation.id, person=owner.id)
    made = [
        *history(owner, 5, "burst", apart=timedelta(0)),
        *history(owner, 4),
        *history(organisation, 8, "theirs", apart=timedelta(hours=7)),
    ]

    found = [path for each in stretches(visit(owner)) for path in each]

    assert sorted(found) == sorted(call.path for call in made)


def test_an_id_is_found_however_old_but_only_by_its_owner(history, visit, owner, sandbox):
    oldest, stranger = history(owner, 9)[-1], sandbox.user()
    history(stranger, 4, "theirs")
    mine, theirs = visit(owner), visit(stranger)

    for term in (str(oldest.pk), f" {oldest.resource_id} "):
        assert paths(mine.read_page(CALLS, q=term)) == [oldest.path]
        assert paths(theirs.read_page(CALLS, q=term)) == []
    assert paths(mine.read_page(CALLS, q=str(oldest.pk), status__exact="error")) == []


def test_a_date_that_cannot_be_used_is_explained(history, visit, owner):
    history(owner, 1)
    visitor = visit(owner)

    for before in ("soon", "2026-13-01", "0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00"):
        page = visitor.read_page(CALLS, before=before)
        assert "Give the date as YYYY-MM-DD" in page
        assert paths(page) == ["/mine/0"]


def test_a_busy_workflow_does_not_hide_anothers_runs(history, visit, owner, person):
    quiet, busy = (Studio(person).bind(workflow(assign("a", "1"), name=n)) for n in ("q", "b"))
    old = quiet.start()
    for _ in range(4):
        busy.start()
    visitor, runs = visit(owner), "/admin/workflows/run/"
    workflow_id = Run.objects.get(pk=old.id).workflow_id

    assert old.id not in visitor.read_page(runs)
    assert f"{old.id}/change" in visitor.read_page(runs, workflow__id__exact=workflow_id)
    assert f"{old.id}/change" in visitor.read_page(runs, q=old.id)


def test_jumping_to_a_date_keeps_the_search(history, browse, owner):
    history(owner, 9)
    page = browse(owner, f"{CALLS}?q=mine/8", **PHONE)
    expect(page.get_by_text("Nothing matches in this stretch of time.")).to_be_visible()

    page.get_by_label("Before").fill(f"{timezone.now() - timedelta(days=5):%Y-%m-%d}")
    page.get_by_role("button", name="Go", exact=True).click()

    expect(page.locator("#result_list tbody th")).to_have_text(["GET /mine/8"])
    assert not scrolls_sideways(page)
