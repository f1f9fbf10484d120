"""What the list, the heading and readiness say of a workflow, and the way on, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.studio import assign, call, call_each, delegate, ok, operation, workflow, write
from tests.workflows.pages.test_journey import click
from tests.workflows.pages.visits import HOSTILE, run_page, words
from tests.workflows.test_drift import changed_description

LIST = "/admin/workflows/workflow/"


@pytest.fixture
def author(sandbox, colleague):
    user = sandbox.user("Author")
    colleague("author", user)
    return user


def shows_everywhere(page, drafted, label):
    page.goto(drafted.studio_url)
    expect(page.locator("#readiness .standing .badge")).to_have_text(label)
    expect(page.locator("#heading .badge")).to_have_text(label)
    page.goto(drafted.url("versions"))
    if drafted.now().binding:
        expect(page.locator(".badge")).to_have_text([label, label])
    page.goto(LIST)
    expect(page.locator(".field-state")).to_have_text(label)
    page.goto(drafted.studio_url)


def test_opening_studio_finds_drift_and_takes_away_the_offer_to_run(
    browse, me, owner, draft, tracker
):
    drafted = draft(workflow(call("list", operation(tracker, "list_issues")))).bind(me)
    page = browse(owner)
    shows_everywhere(page, drafted, "Bound")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()

    tracker.update(openapi=changed_description())

    shows_everywhere(page, drafted, "Stopped by drift")
    expect(page.locator("#readiness")).to_contain_text("query.labels is gone.")
    expect(page.locator("#readiness .sites .badge")).to_have_text("Drifted")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_hidden()


def test_a_page_that_was_open_before_a_revocation_starts_nothing(browse, me, owner, draft, tracker):
    drafted = draft(workflow(write("first", tracker), write("file", tracker)))
    page = browse(owner, drafted.bind(me, **{"mode:triage/first": "unattended"}).studio_url)
    expect(page.locator("#readiness")).to_contain_text("run it")
    me.submit(drafted.url("revoke"), call_site="triage/file")

    click(page, "Run")
    click(page, "See what stops it", "link")

    expect(page.locator("#standing")).to_contain_text("triage/file: Owner revoked its grant")
    shows_everywhere(page, drafted, "Grant revoked")
    expect(page.locator("#readiness .sites .badge")).to_have_text(["Ready", "Revoked"])
    assert (drafted.workflow.runs.count(), tracker.proxy_requests()) == (0, [])


def test_a_failed_run_leads_to_a_request_that_shows_the_binder_what_changed(
    browse, me, sandbox, owner, author, draft, shared_studio
):
    tracker = sandbox.service(sandbox.organisation({owner: "admin", author: "member"}), "tracker")
    text = workflow(call("list", operation(tracker, "list_issues")))
    drafted = draft(text, studio=shared_studio).bind(me)
    page = browse(author, drafted.studio_url, **PHONE)
    expect(page.locator("#readiness")).to_contain_text("run it")
    tracker.update(openapi=changed_description())

    click(page, "Run")
    click(page, "See what changed, and have it bound again", "link")
    expect(page.locator("#standing")).to_contain_text("query.state is now required.")
    assert not scrolls_sideways(page)
    click(page, "Ask for a new binding")
    expect(page.locator("#heading")).to_contain_text("bound again. A binder has been asked.")

    binder = browse(owner)
    expect(binder.locator("#bindings")).to_contain_text("query.state is now required.")
    click(binder, "Triage", "link")
    binder.get_by_label("I confirm").check()
    click(binder, "Bind version 1")
    shows_everywhere(page, drafted, "Bound")


@pytest.mark.parametrize("inside", ["fan-out", "child"])
def test_a_run_that_met_drift_in_an_inner_step_links_to_the_grants(me, draft, tracker, inside):
    listing = operation(tracker, "list_issues")
    if inside == "child":
        child = workflow(call("list", listing), name="child")
        drafted = draft(workflow(delegate("call", "child")), {"child": child}).bind(me)
    else:
        drafted = draft(workflow(call_each("list", listing, {}))).bind(me)
    tracker.update(openapi=changed_description())

    run = drafted.start(me, '["a", "b"]')

    assert run.until()["summary"]["status"] == "failed"
    assert "have it bound again" in me.read_page(run_page(run))


def test_a_request_is_withdrawn_made_again_and_declined(
    browse, owner, author, draft, shared_studio
):
    drafted = draft(workflow(assign("say", "Hi")), studio=shared_studio)
    page, binder = browse(author, drafted.studio_url), browse(owner, **PHONE)

    click(page, "Ask for binding")
    page.get_by_role("button", name="Withdraw the request").dblclick()
    expect(page.get_by_text("The request for binding is withdrawn.")).to_be_visible()
    binder.reload()
    expect(binder.locator("#bindings")).to_have_count(0)

    click(page, "Ask for binding")
    expect(page.locator("#heading")).to_contain_text("Waiting for a binder")
    binder.reload()
    click(binder, "Triage", "link")
    binder.get_by_text("Decline the request").click()
    binder.get_by_label("Your reason").fill(f"Not this\n{HOSTILE}")
    binder.get_by_role("button", name="Decline version 1").dblclick()
    expect(binder.get_by_text("Your reason is shown to its authors.")).to_be_visible()
    assert not scrolls_sideways(binder)

    page.goto("/admin/")
    expect(page.locator("#declined")).to_contain_text(f"Not this {HOSTILE}")
    shows_everywhere(page, drafted, "Declined")
    expect(page.get_by_text("Owner declined to bind version 1")).to_be_visible()
    expect(page.get_by_role("button", name="Ask for binding")).to_be_visible()


def test_yaml_that_does_not_parse_is_not_offered_for_binding(browse, me, owner, draft):
    drafted = draft(workflow(assign("say", "Hi")))
    page = browse(owner, drafted.studio_url)
    expect(page.locator("#readiness")).to_contain_text("bind it")

    Editor(page).fill("name: triage\nsteps: [\n")
    click(page, "Save")

    expect(page.locator("#heading")).to_contain_text("Version 2")
    expect(page.get_by_role("button", name="Ask for binding")).to_be_hidden()
    assert "Version 2 does not parse" in words(me.post(drafted.url("ask")).text)
    assert drafted.now().binding_requested_at is None


def test_readiness_agrees_with_the_heading_when_a_called_workflow_is_bound_again(me, draft, studio):
    studio.bind(workflow(assign("say", "Hi"), name="child"), workflowId="child")
    text = workflow(delegate("hand_over", "child"))
    drafted = draft(text).bind(me)
    studio.bind(workflow(assign("say", "Bye"), name="child"), workflowId="child")

    answer = ok(me.post(drafted.url("readiness"), json={"yaml": text}))

    assert "This version can be run." in words(answer["heading"])
    assert "Next: run it. A workflow that it calls has changed since." in words(answer["html"])


@pytest.mark.parametrize("edit", [workflow(assign("say", "Bye")), "name: triage\nsteps: [\n"])
def test_readiness_does_not_say_that_unsaved_edits_can_be_run(me, draft, edit):
    drafted = draft(workflow(assign("say", "Hi"))).bind(me)

    said = words(ok(me.post(drafted.url("readiness"), json={"yaml": edit}))["html"])

    assert said.startswith("Bound Runs use version 1, without your unsaved edits.")
