"""Binding again: the earlier unattended choices, and the schedules that it affects."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, scrolls_sideways
from tests.support.schedules import schedule
from tests.support.studio import assign, call, ok, operation, request, titles, workflow, write
from tests.workflows.pages.test_journey import click
from tests.workflows.pages.visits import HOSTILE, Drafted, confirming_all, section, words
from workflows.models import Binding, Workflow

UNATTENDED = {"mode:triage/file": "unattended"}
MORE = assign("say", "Done")


def ticked(markup):
    return dict(re.findall(r'name="mode:triage/(\w+)" value="(\w+)" checked', markup))


def scheduled(studio, text):
    member = studio.bind(text, unattended=True)
    daily = schedule(member, displayName=HOSTILE, confirmedCallSiteIds=["triage/file"])
    return Drafted(studio, Workflow.objects.get(workflow_id=member.bound["workflowId"])), daily


def test_confirming_the_page_as_it_stands_keeps_the_schedule_firing(browse, owner, studio, tracker):
    drafted, daily = scheduled(studio, workflow(write("file", tracker)))
    drafted.save(workflow(write("file", tracker), MORE))
    page = browse(owner, drafted.url("bind"), **PHONE)
    badge = page.locator("#schedules .badge:visible")

    expect(page.get_by_role("radio", name="Unattended")).to_be_checked()
    expect(page.locator("#schedules")).to_contain_text(f"{HOSTILE} runs as Owner")
    page.get_by_role("radio", name="Ask each time").check()
    expect(badge).to_have_text("Will be blocked")
    page.get_by_role("radio", name="Unattended").check()
    expect(badge).to_have_text("Will use version 2")
    assert not scrolls_sideways(page)
    expect(page.get_by_label("I confirm")).not_to_be_checked()
    page.get_by_role("checkbox", name="unattended").check()
    click(page, "Bind version 2")

    expect(page.get_by_text("Version 2 is bound")).to_be_visible()
    assert daily.fire().until()["finalOutput"] == "Done"
    assert titles(tracker) == ["Fix the build"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("asking", "triage/file asks a person before each write"),
        ("title", "bound again, with a new or changed write: triage/file"),
        ("service", "bound again, with another service"),
        ("binder", "bound again, by someone else"),
    ],
)
def test_a_schedule_that_will_be_blocked_is_named_before_and_after(
    visit, sandbox, owner, shared_studio, colleague, echo, change, said
):
    other = sandbox.user("Other")
    colleague("binder", other)
    tracker = sandbox.service(sandbox.organisation({owner: "admin", other: "member"}))
    drafted, daily = scheduled(shared_studio, workflow(write("file", tracker)))
    filing = write("file", tracker, "New") if change == "title" else write("file", tracker)
    drafted.save(workflow(filing, call("look", request(echo)) if change == "service" else MORE))
    binder = visit(other if change == "binder" else owner)

    before = section(binder.read_page(drafted.url("bind")), "schedules")
    drafted.bind(binder, **{} if change == "asking" else UNATTENDED)

    assert change == "asking" or (f"would be {said}" in before and "Will use" not in before)
    after = words(binder.read_page(drafted.studio_url))
    assert f"The schedule “{HOSTILE}” is blocked." in after
    assert said in after
    assert daily.blocker()


def test_only_the_writes_that_were_unattended_are_ticked(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker), write("asks", tracker))).bind(me, **UNATTENDED)
    drafted.save(workflow(*(write(name, tracker, "Edited") for name in ("file", "asks", "new"))))

    page = me.read_page(drafted.url("bind"))

    assert ticked(page) == {"file": "unattended", "asks": "ask", "new": "ask"}
    assert 'id="schedules"' not in page


@pytest.mark.parametrize(
    "why", ["revoked", "backup", "another account", "another request", "risk has changed"]
)
def test_the_choice_is_not_carried_to_what_it_was_not_made_for(
    me, sandbox, owner, draft, tracker, why
):
    drafted = draft(workflow(write("file", tracker))).bind(me, **UNATTENDED)
    edited = {
        "another account": request(sandbox.service(owner), "POST"),
        "another request": request(tracker, "POST", "/labels"),
        "risk has changed": request(tracker, "POST", risk="destructive"),
    }
    if why == "revoked":
        me.submit(drafted.url("revoke"), call_site="triage/file")
    elif why == "backup":
        Binding.objects.filter(pk=drafted.now().binding_id).update(is_restored=True)
    else:
        drafted.save(workflow(call("file", edited[why], {"body": {}})))

    page = me.read_page(drafted.url("bind"))

    assert ticked(page) == {"file": "ask"}
    assert re.search(rf"it was unattended, but [^)]*{why}", page)


def test_a_refused_form_does_not_undo_the_choice_to_ask(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker))).bind(me, **UNATTENDED)
    form = confirming_all(me.read_page(drafted.url("bind")))
    drafted.save(workflow(write("file", tracker), MORE))

    refused = me.post(drafted.url("bind"), data=form | {"mode:triage/file": "ask"})

    assert (refused.status_code, ticked(refused.text)) == (409, {"file": "ask"})


def test_a_form_left_open_does_not_undo_a_revocation(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker))).bind(me, **UNATTENDED)
    drafted.save(workflow(write("file", tracker), MORE))
    address = drafted.url("bind")
    form = me.hidden_fields(address) | confirming_all(me.read_page(address)) | UNATTENDED
    me.submit(drafted.url("revoke"), call_site="triage/file")

    refused = me.post(address, data=form)

    assert (refused.status_code, ticked(refused.text)) == (409, {"file": "ask"})
    assert me.post(address, data=form | me.hidden_fields(address)).status_code == 302


def test_an_agents_binding_inherits_nothing(api, me, sandbox, owner, studio, draft, tracker):
    text = workflow(call("file", operation(tracker, "create_issue"), {"body": {"title": "Hi"}}))
    drafted = draft(text).bind(me, **UNATTENDED)
    agent = studio.seen_by(api(sandbox.key(owner)))

    ok(agent.save_and_bind(text, [], workflowId=drafted.workflow.workflow_id))

    drafted.start(me).until("awaiting_tool_approval")
    assert tracker.proxy_requests() == []
    assert ticked(me.read_page(drafted.url("bind"))) == {"file": "ask"}
