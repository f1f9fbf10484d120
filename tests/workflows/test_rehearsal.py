"""Rehearsals: real reads, and writes that are shown and not sent."""

import json

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    Run,
    call,
    delegate,
    ending,
    events_of,
    ok,
    operation,
    request,
    step,
    titles,
    workflow,
    write,
    write_each,
)

pytestmark = pytest.mark.usefixtures("worker")


def post(member, prompt="", **fields):
    return member.api.post(f"{member.url}/rehearse/chat", json={"prompt": prompt, **fields})


def rehearse(member, prompt="", **fields):
    return Run(member.api, member.url, ok(post(member, prompt, **fields))["runId"])


def withheld(detail):
    return [each["withheldWrite"] for each in detail["steps"] if each["withheldWrite"]]


def test_a_write_is_shown_as_a_run_then_sends_it(studio, echo, person):
    capability = request(echo, "PUT", "/boxes/{name}", query_parameters=["note"])
    arguments = {
        "path_params": {"name": "a b"},
        "query": {"note": "50% & more"},
        "body": {"seen": "${steps.look.json.method}", "city": "Łódź"},
    }
    member = studio.bind(
        workflow(call("look", request(echo)), call("store", capability, arguments)), unattended=True
    )

    detail = rehearse(member).until()

    assert (ending(detail), detail["summary"]["mode"]) == (("completed", None), "rehearsal")
    assert [each["method"] for each in echo.proxy_requests()] == ["GET"]
    assert json.loads(detail["finalOutput"]) == {"rehearsal": True, "sent": False}
    (shown,) = withheld(detail)
    assert json.loads(shown["body"]) == {"seen": "GET", "city": "Łódź"}
    assert shown["approvalRequired"] is False

    assert withheld(member.run()) == []
    (sent,) = echo.requests("PUT")
    assert [shown[part] for part in ("path", "query", "body")] == [
        sent[part] for part in ("path", "query", "body")
    ]
    assert shown["headers"].items() <= sent["headers"].items()


def test_nobody_is_asked_and_each_item_is_shown(studio, tracker, person):
    member = studio.bind(workflow(write_each("file", tracker)))

    url = f"{member.url}/rehearse/chat:stream"
    with person.stream("POST", url, json={"prompt": '["One", "Two"]'}) as response:
        context, last = events_of(response)

    assert "runFinished" in last
    shown = withheld(Run(person, member.url, context["custom"]["payload"]["runId"]).until())
    assert [(json.loads(each["body"])["title"], each["approvalRequired"]) for each in shown] == [
        ("One", True),
        ("Two", True),
    ]
    assert ok(person.get("/api/approvals"))["approvals"] == tracker.proxy_requests() == []


def test_published_and_raised_writes_are_withheld_and_a_read_only_post_is_made(
    studio, tracker, echo
):
    member = studio.bind(
        workflow(
            call("file", operation(tracker, "create_issue"), {"body": {"title": "No"}}),
            call("trigger", request(echo, "GET", "/launch", risk="write")),
            call("search", request(echo, "POST", "/search", risk="read_only"), {"body": {}}),
        )
    )

    shown = withheld(rehearse(member).until())

    assert [each["path"] for each in shown] == ["/issues", "/launch"]
    assert (titles(tracker), [each["method"] for each in echo.requests()]) == ([], ["POST"])


def test_rules_judge_a_withheld_write(studio, tracker, person):
    member = studio.bind(workflow(write("file", tracker)), unattended=True)

    person.add_rule("ask", methods=["POST"])
    (shown,) = withheld(rehearse(member).until())
    assert "rules ask" in shown["approvalReason"]

    person.add_rule("deny", methods=["POST"], position=0)
    assert ending(rehearse(member).until()) == ("failed", "POLICY_DENIED")


def test_a_stand_in_lets_later_steps_go_on(studio, tracker):
    comment = call(
        "comment",
        request(tracker, "POST", "/issues/{id}/comments"),
        {"path_params": {"id": "${steps.file.json.id}"}, "body": {"text": "Filed"}},
    )
    member = studio.bind(workflow(write("file", tracker), comment))

    assert "not%20sent" in withheld(rehearse(member).until())[1]["path"]
    detail = rehearse(member, standIns={"triage/file": {"id": 7}, "triage/comment": "ok"}).until()
    assert (withheld(detail)[1]["path"], detail["finalOutput"]) == ("/issues/7/comments", "ok")

    misspelt = post(member, standIns={"triage/flie": {}})
    assert refusal(misspelt) == (400, "invalid_arguments")
    assert "triage/file" in misspelt.json()["message"]
    assert refusal(member.invoke(standIns={"triage/file": {}}))[0] == 400
    assert len(ok(member.api.get(f"{member.url}/runs"))["runs"]) == 2


def test_only_a_runner_rehearses_and_only_they_see_the_writes(shared_studio, colleague, tracker):
    member = shared_studio.bind(workflow(write("file", tracker, "Private")))
    viewer = colleague("viewer").api
    run = rehearse(member)
    run.until()

    assert refusal(post(member.seen_by(viewer)))[0] == 403
    assert "Private" not in run.seen_by(viewer).get().raise_for_status().text


def test_a_retried_child_workflow_shows_its_write_once(studio, tracker):
    child = workflow(
        write("file", tracker), step("fail", "guard", check="contains", keyword="?"), name="child"
    )
    calling = delegate("call", "child", retry={"max_attempts": 3, "delay_ms": 0})

    detail = rehearse(studio.bind(workflow(calling), {"child": child})).until()

    assert (ending(detail)[0], len(withheld(detail))) == ("failed", 1)
