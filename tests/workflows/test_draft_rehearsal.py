"""Rehearsing a draft: every answer is a stand-in, and nothing is sent."""

import json

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    Member,
    assign,
    call,
    call_each,
    delegate,
    ending,
    ok,
    operation,
    request,
    step,
    workflow,
    write,
)
from tests.workflows.pages.visits import Drafted
from tests.workflows.test_rehearsal import post, rehearse, withheld

pytestmark = pytest.mark.usefixtures("worker")
COMPLETED = ("completed", None)


def drafted(studio, text, children=None):
    saved = Drafted.create(studio, text, children).workflow
    return Member(studio.api, f"{studio.url}/members/{saved.member_id}", {})


def sent_to_nyxid(sandbox, owner):
    return [each for each in sandbox.nyxid_requests(owner) if each["method"] != "GET"]


def test_reads_models_code_and_writes_are_answered_by_stand_ins(sandbox, owner, studio, tracker):
    runner = sandbox.service(owner, "code")
    member = drafted(
        studio,
        workflow(
            call("find", operation(tracker, "list_issues"), {"query": {"state": "open"}}),
            step("think", "llm_call"),
            step(
                "run",
                "tool_call",
                tool="code_execute",
                arguments='{"language": "bash", "code": "ls"}',
            ),
            write("file", tracker, "${think}, ${steps.find.json.total}"),
        ),
    )

    detail = rehearse(
        member, standIns={"triage/find": {"total": 3}, "triage/think": "Bugs"}
    ).until()

    assert (ending(detail), detail["summary"]["isDraft"]) == (COMPLETED, True)
    read, code, filing = withheld(detail)
    assert (read["method"], read["query"], read["approvalRequired"]) == ("GET", "state=open", False)
    assert (code["path"], code["approvalRequired"]) == ("/execute", False)
    assert (json.loads(filing["body"]), filing["approvalRequired"]) == ({"title": "Bugs, 3"}, True)
    assert (
        tracker.proxy_requests() == runner.proxy_requests() == sent_to_nyxid(sandbox, owner) == []
    )
    assert refusal(member.invoke()) == (409, "WORKFLOW_BIND_REQUIRED")
    assert ok(member.api.get(f"{member.url}/binding"))["status"] == "draft"


@pytest.mark.parametrize("kind", ["read", "model"])
def test_a_missing_answer_is_named_and_not_made_up(sandbox, owner, studio, tracker, kind):
    first = call("ask", request(tracker)) if kind == "read" else step("ask", "llm_call")

    detail = rehearse(drafted(studio, workflow(first, write("file", tracker)))).until()

    assert ending(detail) == ("failed", "WORKFLOW_STAND_IN_REQUIRED")
    assert '"triage/ask"' in detail["finalError"]
    assert tracker.proxy_requests() == sent_to_nyxid(sandbox, owner) == []


def test_fan_outs_and_children_take_stand_ins(studio, tracker):
    each = call_each(
        "each", request(tracker, path="/issues/{id}"), {"path_params": {"id": "${input}"}}
    )
    child = workflow(step("think", "foreach", sub_step_type="llm_call"), name="child")
    member = drafted(studio, workflow(each, delegate("call", "child")), {"child": child})
    answers = {"triage/each/sub-step": "Issue", "child/think/sub-step": "Fine"}

    detail = rehearse(member, '["1", "2"]', standIns=answers).until()

    assert detail["finalOutput"] == "Fine\n---\nFine"
    assert [each["path"] for each in withheld(detail)] == ["/issues/1", "/issues/2"]
    assert tracker.proxy_requests() == []


def test_rules_and_contracts_judge_a_drafts_calls(studio, person, tracker):
    bad = drafted(studio, workflow(call("file", operation(tracker, "create_issue"), {"body": {}})))
    assert "title" in rehearse(bad).until("failed")["finalError"]

    person.add_rule("deny", methods=["GET"])
    reading = drafted(studio, workflow(call("find", request(tracker))))
    detail = rehearse(reading, standIns={"triage/find": {}}).until()
    assert ending(detail) == ("failed", "POLICY_DENIED")


def test_a_draft_that_could_not_be_bound_is_refused(sandbox, studio):
    elsewhere = sandbox.service(sandbox.user("Other"))
    for text, code in [
        ("name: triage\nsteps: [\n", "INVALID_USER_WORKFLOW_REQUEST"),
        (workflow(delegate("call", "missing")), "WORKFLOW_CHILD_NOT_FOUND"),
        (workflow(write("file", elsewhere)), "USER_SERVICE_NOT_VISIBLE"),
    ]:
        member = drafted(studio, text)
        assert refusal(post(member)) == (400, code)
        assert ok(member.api.get(f"{member.url}/runs"))["runs"] == []


def test_an_edit_is_rehearsed_on_request_and_borrows_no_grant(studio, tracker):
    look = call("look", request(tracker))
    member = studio.bind(workflow(look, assign("say", "Bound")))
    edit = workflow(look, assign("say", "Edited"))
    ok(studio.drafts("PUT", f"/{member.bound['workflowId']}", yaml=edit, baseVersion=1))

    detail = rehearse(member, draft=True, standIns={"triage/look": "[]"}).until()

    assert (detail["finalOutput"], tracker.proxy_requests()) == ("Edited", [])
    assert rehearse(member).until()["finalOutput"] == member.run()["finalOutput"] == "Bound"
    assert refusal(member.invoke(draft=True)) == (400, "invalid_arguments")
    assert refusal(member.invoke(revisionId=detail["summary"]["revisionId"]))[0] == 409
    assert len(tracker.proxy_requests()) == 2


def test_a_key_does_not_give_the_bound_rehearsal_for_the_drafts(studio):
    member = studio.bind(workflow(assign("say", "Hi")))
    url, key = f"{member.url}/rehearse/chat", {"Idempotency-Key": "one"}
    ok(member.api.post(url, json={}, headers=key))

    again = member.api.post(url, json={"draft": True}, headers=key)

    assert refusal(again) == (409, "IDEMPOTENCY_CONFLICT")


def test_a_viewer_rehearses_no_draft(shared_studio, colleague):
    member = drafted(shared_studio, workflow(assign("say", "Hi")))

    assert refusal(post(member.seen_by(colleague("viewer").api)))[0] == 403
    assert ending(rehearse(member.seen_by(colleague("runner").api)).until()) == COMPLETED
