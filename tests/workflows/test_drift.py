"""Comparing proofs with the live catalog."""

from copy import deepcopy

import pytest

from nyxid_sandbox.providers.tracker import DESCRIPTION
from tests.support.client import refusal
from tests.support.schedules import post_schedule, schedule
from tests.support.studio import call, ending, ok, operation, request, workflow

pytestmark = pytest.mark.usefixtures("worker")

DRIFT = "NYXID_OPERATION_CONTRACT_DRIFT"


def changed_description():
    description = deepcopy(DESCRIPTION)
    issue = description["components"]["schemas"]["NewIssue"]
    issue["properties"] |= {"project": {"type": "string"}, "labels": {"type": "string"}}
    issue["required"] = ["title", "project"]
    del issue["properties"]["body"]
    state, _, *rest = description["paths"]["/issues"]["get"]["parameters"]
    state["schema"]["enum"] = ["open"]
    description["paths"]["/issues"]["get"]["parameters"] = [state | {"required": True}, *rest]
    del description["paths"]["/issues/{id}"]["delete"]
    return description


def reports(studio):
    found = ok(studio.api.get(f"{studio.url}/drift"))["workflows"]
    return {each["workflowName"]: each for each in found}


def test_one_read_shows_what_changed_and_what_it_stops(sandbox, owner, studio, tracker):
    names = ("create_issue", "list_issues", "delete_issue", "get_issue")
    members = {n: studio.bind(workflow(call("it", operation(tracker, n)), name=n)) for n in names}
    nightly = schedule(members["list_issues"], displayName="Nightly")
    assert {each["status"] for each in reports(studio).values()} == {"current"}
    tracker.update(openapi=changed_description())
    reads = len(sandbox.nyxid_requests(owner, "/mcp/config"))

    found = reports(studio)

    assert len(sandbox.nyxid_requests(owner, "/mcp/config")) == reads + 1
    changes = {n: [c for site in found[n]["callSites"] for c in site["changes"]] for n in names}
    assert {
        "body.body is gone.",
        "body.project is new, and required.",
        'The type of body.labels is now "string". It was "array".',
    } <= set(changes["create_issue"])
    assert changes["list_issues"] == [
        "query.labels is gone.",
        "query.state is now required.",
        'The enum of query.state is now ["open"]. It was ["open", "closed", "all"].',
    ]
    assert changes["delete_issue"] == ["The service no longer publishes it."]
    assert (changes["get_issue"], found["get_issue"]["status"]) == ([], "current")
    stopped = found["list_issues"]["stoppedSchedules"]
    assert stopped == [{"scheduleId": nightly.id, "displayName": "Nightly"}]
    assert found["list_issues"]["rebindUrl"].endswith("/bind/")


def test_drift_stops_a_firing_before_its_first_step_until_it_is_bound_again(studio, tracker, echo):
    listing = call("list", operation(tracker, "list_issues"), {"query": {"state": "open"}})
    text = workflow(call("first", request(echo)), listing)
    member = studio.bind(text)
    nightly = schedule(member)
    tracker.update(openapi=changed_description())

    assert (nightly.fire(), echo.proxy_requests()) == (DRIFT, [])
    assert "query.labels is gone." in nightly.get()["blocker"]["message"]
    assert refusal(post_schedule(member)) == (409, DRIFT)
    assert "query.labels is gone." in member.invoke().json()["message"]

    studio.bind(text)
    assert nightly.blocker() is None
    assert ending(nightly.fire().until()) == ("completed", None)


def test_an_outage_and_someone_elses_service_are_no_drift(
    sandbox, owner, shared_studio, colleague, tracker
):
    shared_studio.bind(workflow(call("it", operation(tracker, "list_issues"))))
    sandbox.fault(owner, "/mcp/config", status=503, json={})

    assert refusal(shared_studio.api.get(f"{shared_studio.url}/drift"))[0] == 502
    assert reports(colleague("viewer"))["triage"]["status"] == "unverified"
    assert reports(shared_studio)["triage"]["status"] == "current"
