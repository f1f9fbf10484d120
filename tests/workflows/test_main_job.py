"""From YAML to a finished run, by the routes that existing clients use."""

import json

from tests.support.studio import (
    Run,
    Studio,
    assign,
    call,
    call_each,
    ok,
    operation,
    request,
    workflow,
)


def test_a_workflow_reads_then_writes_once_its_invoker_approves(person, tracker):
    member = Studio(person).bind(
        workflow(
            call("look", operation(tracker, "list_issues")),
            call(
                "file",
                request(tracker, "POST"),
                {"body": {"title": "More: ${steps.look.json.has_more}"}},
            ),
            assign("report", "Filed ${steps.file.json.id}"),
        )
    )

    for event in member.stream():
        custom = event.get("custom", {})
        if custom.get("name") == "aevatar.run.context":
            run = Run(person, member.url, custom["payload"]["actorId"])
        elif custom.get("name") == "aevatar.tool_approval.pending":
            assert tracker.requests("POST") == []
            ok(run.answer({"stepId": "file", "toolApproval": custom["payload"]}))

    (issue,) = tracker.records()
    assert issue["title"] == "More: false"
    assert event == {"runFinished": {"result": {"output": f"Filed {issue['id']}"}}}


def test_a_fan_out_asks_about_all_its_writes_at_once_and_sends_them_in_order(person, tracker):
    titles = ["first", "second", "first"]
    each = call_each("file", request(tracker, "POST"), {"body": {"title": "${input}"}}, at_once=1)
    run = Studio(person).bind(workflow(each)).start(json.dumps(titles))

    for step in reversed(run.paused_steps(3)):
        ok(run.answer(step))

    assert run.until()["summary"]["status"] == "completed"
    assert [issue["title"] for issue in tracker.records()] == titles


def test_a_child_workflow_runs_with_its_own_variables(person):
    child = workflow(assign("inner", "${input}/${default(outer_value, 0)}/child"), name="child")
    parent = workflow(
        assign("outer", "parent"),
        {"id": "delegate", "type": "workflow_call", "parameters": {"workflow": "child"}},
    )

    assert Studio(person).bind(parent, {"child": child}).run()["finalOutput"] == "parent/0/child"
