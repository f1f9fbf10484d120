"""A form that was left open overwrites nothing, and loses nothing that was typed."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals import limits
from approvals.models import Approval, Rule
from tests.support.factories import ProfileFactory
from tests.support.pages import approval_page, call_page, sign_in_by_clicking
from tests.support.studio import ok

RULES = "/admin/approvals/rule/"


def paths_of(owner):
    return list(Rule.objects.filter(holder=owner.id).values_list("path_pattern", flat=True))


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def test_saving_a_rule_keeps_the_place_that_it_has_now(browse, owner, person):
    rule = person.add_rule("allow", path_pattern="/a")
    page = browse(owner, f"{RULES}{rule['id']}/change/")
    person.add_rule("deny", path_pattern="/first", position=1)

    page.get_by_label("Path:", exact=True).fill("/b")
    save(page)

    expect(page.locator(".messagelist")).to_contain_text("was changed successfully")
    assert paths_of(owner) == ["/first", "/b"]


def test_a_stale_rule_is_saved_only_after_the_change_was_shown(browse, owner, person):
    rule = person.add_rule("allow", path_pattern="/a")
    page = browse(owner, f"{RULES}{rule['id']}/change/")
    ok(person.patch(f"/api/policy-rules/{rule['id']}", json={"decision": "deny"}))

    page.get_by_label("Path:", exact=True).fill("/b")
    save(page)

    expect(page.locator(".errorlist")).to_contain_text("Decision is now “Deny”")
    assert paths_of(owner) == ["/a"]
    save(page)
    expect(page.locator("[data-level=owner] .badge")).to_have_text("Allow")
    assert paths_of(owner) == ["/b"]


def test_a_position_typed_for_a_list_that_has_changed_is_refused(visit, owner, person):
    me, path = visit(owner), f"{RULES}{person.add_rule('allow', path_pattern='/a')['id']}/change/"
    fields = me.hidden_fields(path) | {"decision": "allow", "path_pattern": "/a"}
    person.add_rule("deny", path_pattern="/first", position=1)

    assert "Position is now “2”" in me.submit(path, position=5, **fields).text


def test_a_rule_is_not_moved_past_one_that_the_page_did_not_show(visit, owner, person):
    upper, lower = (person.add_rule("allow", path_pattern=path)["id"] for path in ("/a", "/b"))
    person.add_rule("deny", path_pattern="/between", position=2)

    assert "nothing was moved" in visit(owner).submit(f"{RULES}{lower}/up/", past=upper).text
    assert paths_of(owner) == ["/a", "/between", "/b"]


def test_a_finding_about_one_attempt_does_not_settle_the_next(
    visit, owner, agent, tracker, lose_answer
):
    me, receipt = visit(owner), lose_answer()
    path = call_page(receipt)
    first, stale = me.hidden_fields(path), me.hidden_fields(path)
    me.submit(path, effect="not_applied", **first)
    tracker.fault("POST", drop="after")
    agent.post(f"/api/calls/{receipt['call_id']}/retry").raise_for_status()
    agent.until(receipt, "uncertain")

    page = me.submit(path, effect="not_applied", **stale).text

    assert (agent.call(receipt)["status"], "sent again since" in page) == ("uncertain", True)
    me.submit(path, effect="applied", **me.hidden_fields(path))
    assert agent.call(receipt)["status"] == "success"


def test_a_stale_profile_is_refused(visit, owner):
    profile = ProfileFactory(owner=owner.id, path="/a", identifiers=["key"])
    me, path = visit(owner), f"/admin/connected_services/operationprofile/{profile.pk}/change/"
    fields = me.hidden_fields(path) | {"name": "Mine", "path": "/a", "identifiers": "key"}
    profile.identifiers = ["key", "number"]
    profile.save()

    assert "Identifiers is now “key, number”" in me.submit(path, **fields).text
    profile.refresh_from_db()
    assert profile.identifiers == ["key", "number"]


def end_session(page):
    (key,) = (each["value"] for each in page.context.cookies() if each["name"] == "sessionid")
    Session.objects.filter(pk=key).delete()


@pytest.mark.parametrize("is_same_person", [True, False])
def test_a_typed_reason_survives_signing_in_again(browse, sandbox, owner, ask, is_same_person):
    receipt = ask()
    page = browse(owner, approval_page(receipt))
    page.get_by_label("Reason").fill("Wrong tracker,\nuse the other")
    end_session(page)

    page.get_by_role("button", name="Deny").click()
    expect(page.locator(".messagelist")).to_contain_text("nothing was done")
    sign_in_by_clicking(page, owner if is_same_person else sandbox.user())

    if is_same_person:
        expect(page.get_by_label("Reason")).to_have_value("Wrong tracker,\nuse the other")
    else:
        page.get_by_role("link", name="Go to your inbox").click()
        page.wait_for_function("() => sessionStorage.length === 0")
    assert Approval.objects.get(pk=receipt["approval_request_id"]).status == "pending"


def test_a_typed_reason_survives_a_sign_in_in_another_tab(browse, owner, ask):
    page = browse(owner, approval_page(ask()))
    page.get_by_label("Reason").fill("Not today")
    end_session(page)
    other_tab = page.context.new_page()
    other_tab.goto("/admin/")
    sign_in_by_clicking(other_tab, owner)
    expect(other_tab.get_by_role("heading", name="Inbox")).to_be_visible()

    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_role("heading", name="Nothing was done")).to_be_visible()
    page.wait_for_load_state()
    page.go_back()
    page.reload()

    expect(page.get_by_label("Reason")).to_have_value("Not today")


def test_a_reason_is_counted_and_never_cut(browse, owner, ask):
    receipt, most = ask(), limits.REASON_CHARS
    page = browse(owner, approval_page(receipt))
    reason, longest = page.get_by_label(f"up to {most} characters"), "a\n" * (most // 2 - 1) + "😀"
    reason.focus()

    page.keyboard.insert_text(longest + "!")
    page.get_by_role("button", name="Deny").click()

    expect(reason).to_have_value(longest + "!")
    expect(page.locator(".counter.over")).to_have_text(f"{most + 1} of {most} characters")
    reason.fill(longest)
    page.get_by_role("button", name="Deny").click()
    expect(page.locator("#result q")).to_have_text(" ".join(longest.split()))


def test_the_server_counts_a_reason_as_the_page_does(visit, owner, ask):
    too_long = "😀" * (limits.REASON_CHARS // 2) + "!"

    refused = visit(owner).submit(approval_page(ask()), decision="deny", reason=too_long)

    assert (refused.status_code, too_long in refused.text) == (400, True)
    assert f"{limits.REASON_CHARS + 1} of {limits.REASON_CHARS} characters" in refused.text


def test_text_pasted_into_any_field_is_not_cut(browse, owner):
    page, too_long = browse(owner, f"{RULES}add/"), "/" + "a" * limits.PATTERN_CHARS
    page.get_by_label("Path:", exact=True).focus()

    page.keyboard.insert_text(too_long)

    expect(page.get_by_label("Path:", exact=True)).to_have_value(too_long)
    expect(page.locator(".counter.over")).to_be_visible()
