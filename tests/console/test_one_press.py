"""One press has one effect, on every form."""

from datetime import timedelta

import pytest
from django.db.models import F
from playwright.sync_api import expect

from approvals import rules
from approvals.models import Approval, Rule
from console import limits
from console.models import FormSubmission
from tests.support.pages import approval_page, call_page
from tests.support.studio import titles
from tests.support.timing import at_once
from workflows.models import Scope

RULES = "/admin/approvals/rule/"
NEW_SCOPE = "/admin/workflows/scope/add/"


def pressed_twice(visitor, path, page=None, **fields):
    """Send one form twice at once, and return the page that both lead to."""
    fields = visitor.hidden_fields(page or path) | fields
    first, second = at_once(*[lambda: visitor.post(path, data=fields)] * 2)
    assert (first.status_code, first.headers["Location"]) == (302, second.headers["Location"])
    return visitor.read_page(first.headers["Location"])


def rules_of(owner):
    return list(Rule.objects.filter(holder=owner.id).values_list("pk", flat=True))


def new_rule(owner):
    return {"rule_list": f"owner:{owner.id}", "decision": "deny"}


def test_a_rule_is_added_and_deleted_once(visit, owner):
    me = visit(owner)

    assert pressed_twice(me, f"{RULES}add/", **new_rule(owner)).count("was added") == 1
    (rule,) = rules_of(owner)
    assert pressed_twice(me, f"{RULES}{rule}/delete/").count("was deleted") == 1
    assert rules_of(owner) == []


def test_a_scope_is_made_once_by_real_processes(visit, owner, stack):
    me = visit(owner, url=stack.url)

    pressed_twice(me, NEW_SCOPE, name="Finance")

    assert me.read_page("/admin/workflows/scope/").count(">Finance<") == 1


def test_the_same_values_from_a_new_page_are_a_new_submission(visit, owner):
    me = visit(owner)

    for _ in range(2):
        me.submit(NEW_SCOPE, name="Twin", **me.hidden_fields(NEW_SCOPE))

    assert Scope.objects.filter(name="Twin", memberships__subject=owner.id).count() == 2


@pytest.mark.parametrize(("decision", "sent"), [("approve", ["Fix the build"]), ("deny", [])])
def test_a_decision_sent_twice_is_recorded_and_says_so(
    visit, owner, agent, ask, tracker, decision, sent
):
    receipt = ask()

    page = pressed_twice(visit(owner), approval_page(receipt), decision=decision)

    agent.until(receipt)
    assert ("not recorded" in page, titles(tracker)) == (False, sent)


def test_what_was_found_is_recorded_once(visit, owner, lose_answer):
    page = pressed_twice(visit(owner), call_page(lose_answer()), effect="applied")

    assert (page.count("Recorded: it happened"), "not recorded" in page) == (1, False)


@pytest.mark.parametrize(("reason", "is_repeat"), [("", True), ("No", True), ("Never", False)])
def test_the_same_decision_from_a_second_tab_is_a_repeat(visit, owner, ask, reason, is_repeat):
    me, path = visit(owner), approval_page(ask())
    first, second = me.hidden_fields(path), me.hidden_fields(path)
    me.submit(path, decision="deny", reason="No", **first)

    page = me.submit(path, decision="deny", reason=reason, **second).text

    assert ("not recorded" not in page) == is_repeat


@pytest.mark.parametrize(
    ("again", "is_repeat"),
    [({}, True), ({"resource_id": "8"}, False), ({"effect": "not_applied"}, False)],
)
def test_the_same_finding_from_a_second_tab_is_a_repeat(
    visit, owner, lose_answer, again, is_repeat
):
    me, path = visit(owner), call_page(lose_answer())
    first, second = me.hidden_fields(path), me.hidden_fields(path)
    me.submit(path, effect="applied", resource_id="7", **first)

    page = me.submit(path, **{"effect": "applied"} | again, **second).text

    assert ("Recorded: it" in page, "not recorded" not in page) == (is_repeat, is_repeat)


def test_another_answer_from_the_same_page_is_no_repeat(visit, owner, ask):
    me, path = visit(owner), approval_page(ask())
    fields = me.hidden_fields(path)

    me.submit(path, decision="deny", **fields)

    assert "already denied" in me.submit(path, decision="approve", **fields).text


def test_a_form_that_was_refused_can_be_sent_again(visit, owner, sandbox, person, monkeypatch):
    me = visit(owner)
    fields = me.hidden_fields(f"{RULES}add/") | new_rule(owner)
    with monkeypatch.context() as patch:
        patch.setattr("approvals.limits.RULES_PER_LIST", 0)
        assert "at most 0 rules" in me.submit(f"{RULES}add/", **fields).text

    me.submit(f"{RULES}add/", **fields)

    assert len(rules_of(owner)) == 1


def test_a_form_whose_view_crashed_is_not_run_again(visit, owner, monkeypatch):
    me = visit(owner)
    fields = me.hidden_fields(f"{RULES}add/") | new_rule(owner)
    with monkeypatch.context() as patch:
        patch.setattr(rules, "save_rule", lambda *_: 1 / 0)
        assert me.submit(f"{RULES}add/", **fields).status_code == 500

    again = me.submit(f"{RULES}add/", **fields)

    assert (again.status_code, "already sent" in again.text, rules_of(owner)) == (409, True, [])


@pytest.mark.past_limit("SUBMISSION_WAIT", "SUBMISSION_RETENTION")
def test_a_submission_whose_process_died_is_not_waited_for_or_kept_for_ever(visit, owner):
    me, earlier = visit(owner), list(FormSubmission.objects.values_list("pk", flat=True))
    fields = me.hidden_fields(f"{RULES}add/") | new_rule(owner)
    me.submit(f"{RULES}add/", **fields)
    mine = FormSubmission.objects.exclude(pk__in=earlier)

    mine.update(has_ended=False, location="", created_at=F("created_at") - limits.SUBMISSION_WAIT)
    assert me.submit(f"{RULES}add/", **fields).status_code == 409

    mine.update(created_at=F("created_at") - limits.SUBMISSION_RETENTION - timedelta(seconds=1))
    me.submit(f"{RULES}add/", **fields)
    assert len(rules_of(owner)) == 2


def test_deleting_from_a_second_tab_says_that_it_is_gone(visit, owner, person):
    me, path = visit(owner), f"{RULES}{person.add_rule('deny')['id']}/delete/"
    one_tab, other_tab = me.hidden_fields(path), me.hidden_fields(path)

    me.submit(path, **one_tab)

    assert "has been deleted already" in me.submit(path, **other_tab).text


def test_a_double_click_moves_a_rule_one_place(browse, owner, person):
    first, second, third = (person.add_rule("ask", path_pattern=f"/{n}")["id"] for n in range(3))
    page = browse(owner, RULES)

    page.get_by_label("Move up").nth(2).dblclick()

    expect(page.locator("[data-level=owner] li").nth(1)).to_contain_text("/2")
    assert rules_of(owner) == [first, third, second]


def test_the_second_click_of_a_double_one_decides_nothing_on_the_next_page(browse, owner, ask):
    receipt = ask()
    page = browse(owner, approval_page(receipt))
    page.get_by_role("button", name="Approve").hover()

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Deny").click()

    expect(page.locator("#result")).to_contain_text("Denied")
    assert Approval.objects.get(pk=receipt["approval_request_id"]).status == "denied"
