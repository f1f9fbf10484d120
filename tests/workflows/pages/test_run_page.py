"""A run's page, and approving a run's writes in the browser."""

import json
import re

import pytest

from connected_services import vault
from tests.support.factories import ContactFactory
from tests.support.studio import assign, ok, titles, workflow, write, write_each
from tests.support.waiting import wait_until
from tests.workflows.pages.visits import approval_page, run_page, section, values, words
from workflows import limits
from workflows.models import Run, StepRun


def step_page(run, label):
    return run_page(run, f"steps/{StepRun.objects.get(run=run.id, label=label).pk}")


def lose_credential(run):
    vault.drop(f"run:{run.id}:credential")


def test_a_write_that_needs_others_too_leads_to_who_they_are(me, owner, person, draft, tracker):
    person.add_rule("ask", approvers=[ContactFactory(subject=f"{owner.id}-lead").pk])
    run = draft(workflow(write("file", tracker))).bind(me).start(me)
    run.paused_steps()
    assert "left-to-others" not in me.read_page(run_page(run))
    (approval,) = person.get("/api/approvals").json()["approvals"]

    person.decide({"approval_request_id": approval["id"]}).raise_for_status()

    page = me.read_page(run_page(run))
    assert "needs other people's approval" in page
    assert approval["id"] in page
    assert 'id="review"' not in page


def test_polling_answers_nothing_until_the_run_changes_and_stop_ends_it(me, draft, tracker):
    run = draft(workflow(write("file", tracker))).bind(me).start(me)
    run.paused_steps()

    def version_once_quiet():
        version = ok(me.get(run_page(run, "state")))["version"]
        quiet = me.get(run_page(run, "state"), params={"since": version}).status_code == 204
        return quiet and version

    version = wait_until(version_once_quiet)
    me.submit(run_page(run, "stop"))

    state = ok(me.get(run_page(run, "state"), params={"since": version}))
    assert not state["isRunning"]
    assert "Stopped" in state["parts"]["outcome"]
    assert tracker.requests() == []


@pytest.mark.past_limit("SHOWN_VALUE_CHARS")
def test_a_large_value_is_cut_on_the_page_and_downloaded_whole(me, draft):
    prompt = "x" * 2**20
    run = draft(workflow(assign("grow", "${input}" * 4))).bind(me).start(me, prompt)
    run.until()

    page, step = me.read_page(run_page(run)), me.read_page(step_page(run, "grow"))

    assert max(len(page), len(step)) < 4 * limits.SHOWN_VALUE_CHARS
    assert me.read_page(re.search(r'href="([^"]*/values/[^"]*)"', page)[1]) == prompt * 4


@pytest.mark.past_limit("SHOWN_STEPS")
def test_a_fan_outs_items_come_a_page_at_a_time(me, draft):
    each = {"id": "each", "type": "foreach", "parameters": {"sub_step_type": "transform"}}
    items = json.dumps(list(range(limits.SHOWN_STEPS + 2)))
    run = draft(workflow(each)).bind(me).start(me, items)
    run.until()

    def rows(**query):
        return ok(me.get(step_page(run, "each"), params=query))["html"].count("<details")

    assert f"done: {limits.SHOWN_STEPS + 2}" in me.read_page(run_page(run))
    assert (rows(), rows(page=2), rows(status="failed")) == (limits.SHOWN_STEPS, 2, 0)


def test_a_workflow_without_runs_lists_none_of_anothers(me, draft):
    text = workflow(assign("only", "1"))
    ran, idle = draft(text).bind(me), draft(text)
    run = ran.start(me)

    def listed(drafted):
        return me.read_page("/admin/workflows/run/", workflow__id__exact=drafted.workflow.pk)

    assert run.id in listed(ran)
    assert run.id not in listed(idle)


def test_the_credential_cannot_be_downloaded_as_a_value(me, draft, tracker):
    run = draft(workflow(write("file", tracker))).bind(me).start(me)

    assert vault.get(f"run:{run.id}:credential")
    assert me.get(run_page(run, "values/credential")).status_code == 404


def test_approving_gives_the_run_a_fresh_credential(me, draft, tracker):
    drafted = draft(workflow(write("first", tracker, "One"), write("second", tracker, "Two")))
    run = drafted.bind(me, **{"mode:triage/second": "unattended"}).start(me)
    (step,) = run.paused_steps()
    lose_credential(run)

    me.submit(approval_page(step), decision="approve")

    assert run.until("completed", "authorization_required")["summary"]["status"] == "completed"
    assert titles(tracker) == ["One", "Two"]


def test_a_parked_run_is_in_the_inbox_and_goes_on_when_resumed(me, draft, tracker):
    drafted = draft(workflow(write("first", tracker, "One"), write("second", tracker, "Two")))
    run = drafted.bind(me, **{"mode:triage/second": "unattended"}).start(me)
    (step,) = run.paused_steps()
    lose_credential(run)
    ok(run.answer(step))
    run.until("authorization_required")

    assert run_page(run) in me.read_page("/admin/")
    assert run_page(run, "resume") in me.read_page(run_page(run))
    me.submit(run_page(run, "resume"))

    run.until("completed")
    assert titles(tracker) == ["One", "Two"]


def test_an_uncertain_write_is_linked_and_resolving_it_lets_the_run_go_on(me, draft, tracker):
    tracker.fault("POST", drop="after")
    drafted = draft(workflow(write("first", tracker, "One"), write("second", tracker, "Two")))
    unattended = dict.fromkeys(["mode:triage/first", "mode:triage/second"], "unattended")
    run = drafted.bind(me, **unattended).start(me)
    (step,) = run.until("awaiting_reconciliation")["steps"]
    call_page = f"/admin/connected_services/call/{step['callId']}/change/"
    assert call_page in me.read_page(run_page(run))
    lose_credential(run)

    me.submit(call_page, effect="applied")

    assert run.until("completed", "authorization_required")["summary"]["status"] == "completed"
    assert titles(tracker) == ["One", "Two"]


@pytest.fixture
def three_writes(me, draft, tracker):
    drafted = draft(workflow(write_each("file", tracker, at_once=1))).bind(me)
    run = drafted.start(me, json.dumps(["alpha", "beta", "gamma"]))
    return run, run.paused_steps(3)


def test_a_fan_outs_writes_are_one_entry_and_are_approved_together(me, three_writes, tracker):
    run, steps = three_writes

    inbox, page = me.read_page("/admin/"), me.read_page(approval_page(steps[1]))
    me.submit(approval_page(steps[1]), decision="approve", listed=values(page, "listed"))

    assert section(inbox, "approvals").count("POST /issues") == 1
    assert "and 2 more" in inbox
    assert all(title in words(page) for title in ("alpha", "beta", "gamma"))
    run.until("completed")
    assert titles(tracker) == ["alpha", "beta", "gamma"]


def test_only_what_was_listed_is_decided_and_an_earlier_answer_stands(me, three_writes, tracker):
    run, (alpha, beta, gamma) = three_writes
    shown = [step["toolApproval"]["approvalRequestId"] for step in (alpha, beta)]
    assert "Approve these 2 calls?" in me.submit(approval_page(alpha), decision="deny").text

    page = me.submit(approval_page(beta), decision="approve", listed=shown).text

    assert "1 had closed already" in page
    assert "Approve this call?" in page
    assert "gamma" in section(page, "request")
    assert wait_until(lambda: titles(tracker)) == ["beta"]
    assert Run.objects.get(pk=run.id).status == "running"
    assert me.submit(approval_page(gamma), decision="deny", listed="nonsense").status_code == 400


def test_pressing_run_twice_starts_one_run(me, draft, tracker):
    drafted = draft(workflow(write("file", tracker))).bind(me)
    page = me.read_page(drafted.studio_url)
    form = {name: values(page, name) for name in ("revision", "csrfmiddlewaretoken")}

    first, again, other = (
        me.post(drafted.url("run"), data=form | {"prompt": prompt}).headers["Location"]
        for prompt in "aab"
    )

    assert first == again != other
    assert drafted.workflow.runs.count() == 2
