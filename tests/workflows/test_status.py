"""A workflow has one status, and no run starts that a revocation or drift is known to stop."""

import pytest

from nyxid_sandbox.providers.tracker import DESCRIPTION
from tests.support.client import refusal
from tests.support.schedules import schedule
from tests.support.studio import call, ending, ok, operation, titles, workflow, write
from tests.workflows.test_drift import DRIFT, changed_description, reports
from workflows.models import BoundCallSite

pytestmark = pytest.mark.usefixtures("worker")


def listing(tracker):
    return call("list", operation(tracker, "list_issues"), {"query": {"state": "open"}})


def standing(studio, member):
    """What the list, the draft and the contract each say."""
    (listed,) = ok(studio.drafts("GET"))["workflows"]
    draft = ok(studio.drafts("GET", f"/{listed['workflowId']}"))
    contract = ok(studio.api.get(f"{member.url}/endpoints/chat/contract"))["invocationReadiness"]
    assert listed["status"] == draft["status"]
    assert [each["code"] for each in draft["blockers"]] == (
        [] if contract["canInvoke"] else [contract["status"]]
    )
    return draft["status"], contract["canInvoke"]


def test_a_revoked_or_altered_binding_says_so_everywhere(studio, tracker):
    member = studio.bind(workflow(write("file", tracker)))
    assert standing(studio, member) == ("bound", True)

    ok(member.revoke("triage/file"))
    ok(studio.drafts("POST", f"/{member.bound['workflowId']}:request-binding"))
    assert standing(studio, member) == ("grant_revoked", False)
    assert refusal(studio.api.post(f"{member.url}/rehearse/chat"))[0] == 403

    BoundCallSite.objects.filter(binding=member.bound["bindingRunId"]).update(seal="v1:0")
    assert standing(studio, member) == ("binding_invalid", False)
    assert ok(studio.api.get(f"{member.url}/runs"))["runs"] == []


def test_a_run_does_not_write_on_its_way_to_drift_that_nobody_has_seen(studio, tracker):
    text = workflow(write("file", tracker), listing(tracker))
    member = studio.bind(text, unattended=True)
    tracker.update(openapi=changed_description())

    refused = member.invoke()

    assert (refusal(refused), tracker.proxy_requests()) == ((409, DRIFT), [])
    assert refused.json()["details"] == {"callSiteIds": ["triage/list"]}
    assert standing(studio, member) == ("drifted", False)
    studio.bind(text, unattended=True)
    assert (standing(studio, member), ending(member.run())[0]) == (("bound", True), "completed")


@pytest.mark.parametrize("found_by", ["run", "report", "schedule"])
def test_drift_is_known_from_wherever_it_was_found_until_it_is_undone(studio, tracker, found_by):
    member = studio.bind(workflow(listing(tracker)))
    nightly = schedule(member)
    tracker.update(openapi=changed_description())
    assert standing(studio, member) == ("bound", True)

    {"run": member.run, "report": lambda: reports(studio), "schedule": nightly.fire}[found_by]()

    assert (standing(studio, member), nightly.blocker()) == (("drifted", False), DRIFT)
    assert "query.labels is gone." in member.invoke().json()["message"]
    tracker.update(openapi=DESCRIPTION)
    assert (ending(member.run())[0], standing(studio, member)) == ("completed", ("bound", True))
    assert ending(nightly.fire().until())[0] == "completed"


def test_drift_that_stops_an_approved_write_is_known_too(studio, tracker):
    filing = call("file", operation(tracker, "create_issue"), {"body": {"title": "Late"}})
    member = studio.bind(workflow(filing))
    run = member.start()
    (step,) = run.paused_steps()
    tracker.update(openapi=changed_description())

    ok(run.answer(step))

    assert ending(run.until()) == ("failed", DRIFT)
    assert (standing(studio, member), titles(tracker)) == (("drifted", False), [])


def test_an_outage_or_a_caller_without_the_service_neither_finds_nor_clears_drift(
    sandbox, owner, shared_studio, colleague, tracker
):
    member = shared_studio.bind(workflow(write("file", tracker), listing(tracker)))
    runner = colleague("runner")
    reports(runner)
    sandbox.fault(owner, "/mcp/config", status=503, json={})
    ok(member.start().stop())
    assert standing(shared_studio, member) == ("bound", True)

    tracker.update(openapi=changed_description())
    reports(shared_studio)
    sandbox.fault(owner, "/mcp/config", status=503, json={})

    assert refusal(member.invoke()) == refusal(member.seen_by(runner.api).invoke()) == (409, DRIFT)
