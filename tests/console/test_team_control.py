"""Conditions, budgets, approvers and standing approvals, on the pages."""

import pytest
from playwright.sync_api import expect

from approvals.models import Rule
from console import limits
from tests.support.client import refusal
from tests.support.pages import PHONE, approval_page, scrolls_sideways
from tests.workflows.pages.visits import section, words

RULES = "/admin/approvals/rule/"


def pay(agent, service, amount):
    return agent.write(service, path="/payments", body={"amount": amount})


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def preview(visitor, owner, **fields):
    form = {"rule_list": f"owner:{owner.id}", "decision": "deny", "_preview": ""} | fields
    return words(section(visitor.submit(f"{RULES}add/", **form).text, "preview"))


def test_a_condition_is_built_tried_and_saved(browse, owner, agent, echo):
    for amount in (50, 150, "many"):
        pay(agent, echo, amount)
    page = browse(owner, f"{RULES}add/", **PHONE)
    page.get_by_label("Deny").check()
    page.get_by_label("Only if the field").fill("amount")
    page.get_by_label("Test").select_option(label="is more than")
    page.get_by_label("Value").fill("1,000")
    save(page)
    expect(page.locator(".errorlist")).to_contain_text("Give a number")

    page.get_by_label("Value").fill("100")
    page.get_by_role("button", name="Try on the latest calls").click()
    expect(page.locator("#preview")).to_contain_text("2 of the last 3 calls")
    expect(page.locator("#preview li").first).to_contain_text("is missing or is no number")
    expect(page.locator("#preview").get_by_role("status")).to_be_in_viewport()
    expect(page.locator(".errornote")).to_have_count(0)
    assert not scrolls_sideways(page)
    assert not Rule.objects.filter(holder=owner.id).exists()

    save(page)
    page.get_by_role("link", name="calls when body.amount > `100`", exact=True).click()
    expect(page.get_by_label("Only if the field")).to_have_value("body.amount")
    save(page)
    expect(page.locator(".messagelist")).to_contain_text("changed successfully")
    assert refusal(pay(agent, echo, 101)) == (403, "POLICY_DENIED")


@pytest.mark.past_limit("PREVIEWED_CALLS")
def test_a_preview_replays_a_budget_and_says_what_it_cannot_try(
    visit, owner, agent, echo, monkeypatch
):
    monkeypatch.setattr(limits, "PREVIEWED_CALLS", 4)
    for amount in (999, 60, 50, 40):
        pay(agent, echo, amount)
    agent.read(echo)
    visitor = visit(owner)

    shown = preview(visitor, owner, budget_max="100", budget_sum="amount", methods="POST")
    assert "1 of the last 4 calls" in shown
    assert "1 more cannot be tried" in preview(visitor, owner, when="query.state == 'x'")


def test_a_budget_is_made_from_an_agents_page_and_shown_there(browse, owner, named, tracker):
    agent_page = (
        named.address.replace("/api/agents", "/admin/connected_services/agent") + "/change/"
    )
    page = browse(owner, agent_page)
    page.get_by_role("link", name="Add a rule or a budget").click()
    page.get_by_label("Deny").check()
    page.get_by_label("At most").fill("2")
    page.get_by_label("In any").select_option(label="hour")
    save(page)
    expect(page.locator("[data-level=owner]")).to_contain_text("from Triage bot beyond a budget")

    assert [named.read(tracker).status_code for _ in range(3)] == [200, 200, 403]
    page.goto(agent_page)
    expect(page.locator("#budgets")).to_contain_text("2 of 2 used")


def test_two_people_approve_and_the_owner_cannot(
    browse, owner, agent, tracker, approver, second_approver
):
    theirs = [browse(each.user) for each in (approver, second_approver)]
    page = browse(owner, f"{RULES}add/")
    page.get_by_label("Ask first").check()
    page.get_by_label("Approvers").fill(f"{approver.user.email}, {second_approver.user.email}")
    page.get_by_label("Approvals needed").fill("2")
    save(page)
    expect(page.locator("[data-level=owner]")).to_contain_text("Needs 2 of First approver, Second")
    asked = agent.write(tracker).json()

    page.goto(approval_page(asked))
    expect(page.locator("#waiting")).to_contain_text("leaves this approval to other people")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    for each in theirs:
        assert tracker.requests() == []
        each.reload()
        each.get_by_role("link", name="POST /issues").click()
        expect(each.get_by_label("Also approve later calls")).to_have_count(0)
        each.get_by_role("button", name="Approve").dblclick()
        expect(each.locator("#waiting, #result")).to_be_visible()

    expect(theirs[0].locator("#waiting")).to_contain_text("Your approval is recorded")
    expect(theirs[1].locator(".facts")).to_contain_text("First approver approved")
    assert agent.until(asked)["status"] == "success"


def test_an_admin_who_was_never_here_is_led_to_a_members_call(visit, team):
    team.admin.add_rule("ask", organisation_id=team.id)
    asked = team.agent.write(team.service).json()

    assert "Approve this call?" in visit(team.second_admin.user).read_page(approval_page(asked))
    assert approval_page(asked) in visit(team.admin.user).read_page("/admin/")
    assert approval_page(asked) not in visit(team.member.user).read_page("/admin/")


def test_a_standing_approval_is_given_listed_and_withdrawn(browse, owner, agent, person, echo):
    person.add_rule("ask")
    page = browse(owner, approval_page(agent.write(echo, path="/issues/7").json()), **PHONE)
    page.get_by_label("Also approve later calls").check()
    expect(page.locator(".standing")).to_contain_text("POST /issues/{id} on this account")
    page.get_by_label("and at most").fill("5")
    page.keyboard.press("Enter")
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#result")).to_contain_text("The service made the change.")
    expect(page.locator("#standing-approvals")).to_be_visible()

    assert agent.write(echo, path="/issues/8").json()["status"] == "success"
    page.goto("/admin/")
    expect(page.locator("#standing-approvals")).to_contain_text("1 of 5 calls used")
    page.get_by_role("button", name="Withdraw").click()

    expect(page.locator("#standing-approvals")).to_contain_text("withdrawn by Owner")
    assert agent.write(echo, path="/issues/9").json()["status"] == "approval_required"
