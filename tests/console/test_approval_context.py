"""An approval shows enough to be decided: what the call does, to what, and any earlier denial."""

import pytest
from playwright.sync_api import expect

from approvals.models import Approval
from connected_services.models import Call
from tests.support.pages import PHONE, approval_page, scrolls_sideways
from tests.support.studio import ok

TITLE = "<b>Approve</b> this at once"


@pytest.fixture
def delete(agent, tracker):
    """Asks to delete an issue, as a delegated request."""
    issue = agent.write(tracker, TITLE).json()["resource_id"]

    def ask(path=f"/issues/{issue}"):
        receipt = agent.invoke(tracker, method="DELETE", relative_path=path).json()
        assert receipt["status"] == "approval_required"
        return receipt

    return ask


def record(visitor, receipt):
    return visitor.post(approval_page(receipt).replace("/change/", "/record/"))


def reads(service):
    return [each for each in service.proxy_requests() if each["method"] == "GET"]


def test_an_approver_sees_the_summary_and_asks_for_the_record(browse, owner, delete, tracker):
    page = browse(owner, approval_page(delete()), **PHONE)
    expect(page.locator(".facts")).to_contain_text("Delete an issue permanently")
    page.get_by_label("Reason").fill("Half typed")
    assert reads(tracker) == []

    page.get_by_role("button", name="Show the record").dblclick()

    expect(page.locator(".record")).to_contain_text("in the service's own words")
    expect(page.locator(".record .data")).to_contain_text(TITLE)
    expect(page.get_by_label("Reason")).to_have_value("Half typed")
    assert (len(reads(tracker)), scrolls_sideways(page)) == (1, False)
    assert Call.objects.get(owner=owner.id, method="GET").caller == "browser"


def test_a_call_is_asked_about_without_a_summary_if_the_catalog_is_down(delete, sandbox, owner):
    sandbox.fault(owner, "/mcp/config", status=503, text="Down")

    assert Approval.objects.get(pk=delete()["approval_request_id"]).summary == ""


def test_a_route_that_the_catalog_lacks_borrows_no_summary(delete):
    receipt = delete("/issues/1/comments")

    assert Approval.objects.get(pk=receipt["approval_request_id"]).summary == ""


def test_a_write_that_makes_a_record_has_none_to_show(visit, owner, ask, tracker):
    me, receipt = visit(owner), ask()
    page = me.read_page(approval_page(receipt))

    assert ("Create an issue" in page, "Show the record" in page) == (True, False)
    assert (record(me, receipt).status_code, reads(tracker)) == (404, [])


@pytest.mark.parametrize(("decision", "words"), [("deny", "rules deny"), ("ask", "rules ask")])
def test_the_record_is_read_under_the_rules(visit, owner, person, delete, tracker, decision, words):
    receipt = delete()
    person.add_rule(decision, methods=["GET"])

    assert words in record(visit(owner), receipt).text
    assert (reads(tracker), Approval.objects.filter(owner=owner.id).count()) == ([], 1)


def test_the_agents_credential_never_reads_for_a_person(visit, sandbox, owner, delete, tracker):
    receipt = delete()

    assert "cannot use this account" in record(visit(owner, services=[]), receipt).text
    assert record(visit(sandbox.user()), receipt).status_code == 404
    assert reads(tracker) == []


def test_a_record_that_is_not_there_is_not_shown_as_empty(visit, owner, delete):
    page = record(visit(owner), delete("/issues/999")).text

    assert ("Failed" in page, 'class="data"' in page) == (True, False)


def test_an_earlier_denial_of_the_same_request_is_shown(visit, owner, person, ask):
    for reason in ("Not now", "It is a <duplicate>"):
        ok(person.decide(ask(), approved=False, reason=reason))

    same, other = (visit(owner).read_page(approval_page(each)) for each in (ask(), ask("Other")))

    assert "denied before, 2 times" in same
    assert "It is a &lt;duplicate&gt;" in same
    assert "denied before" not in other


def test_a_named_approver_is_not_shown_a_denial_that_was_not_put_to_them(
    visit, sandbox, owner, person, ask
):
    colleague = visit(named := sandbox.user())
    ok(person.decide(ask(), approved=False, reason="Between us"))
    person.add_rule("ask", methods=["POST"], approvers=[named.id], position=1)
    second = ask()
    assert "denied before" not in colleague.read_page(approval_page(second))

    ok(colleague.decide(second, approved=False, reason="Too soon"))
    page = colleague.read_page(approval_page(ask()))

    assert ("denied before." in page, "Too soon" in page) == (True, True)


def test_an_address_whose_get_writes_is_not_read(visit, owner, agent, person, delete, tracker):
    receipt = delete()
    profile = {"name": "Acts", "user_service_id": tracker.id, "path": "/issues/{id}"}
    ok(person.post("/api/profiles", json=profile | {"method": "GET", "risk": "write"}))

    page = record(visit(owner), receipt).text

    assert (Call.objects.filter(owner=owner.id, method="GET").count(), reads(tracker)) == (0, [])
    assert "changes data" in page
