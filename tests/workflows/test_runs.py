"""Starting, following, reading and stopping a run, and who sees what of it."""

import json
from datetime import timedelta

import pytest
from django.db import transaction

from connected_services.api.authentication import identify
from connected_services.execution.checkpoints import Checkpoint
from foundation import streams
from foundation.slots import Slots
from tests.support.client import refusal
from tests.support.studio import (
    Run,
    Studio,
    assign,
    call,
    delegate,
    ending,
    ok,
    operation,
    request,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.timing import messages_lost, paused
from tests.support.waiting import wait_until
from workflows import limits
from workflows.models import Run as RunRow
from workflows.runs import engine, service_calls, stream

ECHO = workflow(assign("repeat", "${input}"))
STOPPED = ("stopped", "WORKFLOW_RUN_STOPPED")


def pending_approvals(person):
    return ok(person.get("/api/approvals?status=pending"))["approvals"]


def test_an_invocation_answers_at_once_and_its_detail_has_every_step(studio, person):
    each = {"id": "shout", "type": "foreach", "parameters": {"sub_step_type": "transform"}}
    each["parameters"]["sub_param_op"] = "uppercase"
    member, prompt = studio.bind(workflow(each)), f'["{"a" * 300}", "b"]'

    response = member.invoke(prompt)

    assert response.status_code == 202
    detail = Run(person, member.url, response.json()["runId"]).until()
    assert detail == ok(person.get(response.headers["Location"]))
    assert (detail["summary"]["workflowName"], detail["summary"]["success"]) == ("triage", True)
    assert (detail["input"], detail["finalOutput"]) == (prompt, f"{'A' * 300}\n---\nB")
    assert detail["statistics"] == {"totalSteps": 3, "completedSteps": 3}
    assert [(s["stepId"], s["stepType"], s["outputPreview"]) for s in detail["steps"]] == [
        ("shout", "foreach", "A" * 240),
        ("shout_item_0", "transform", "A" * 240),
        ("shout_item_1", "transform", "B"),
    ]
    assert ok(person.get(f"{member.url}/runs"))["runs"] == [detail["summary"]]


def test_a_step_gets_a_large_body_whole(studio, echo):
    echo.fault(respond={"text": "é" * 50_000})

    assert studio.bind(workflow(call("look", request(echo)))).run()["finalOutput"] == "é" * 50_000


def test_a_failed_runs_stream_ends_with_its_error(studio, tracker):
    member = studio.bind(workflow(call("look", request(tracker, path="/issues/404"))))

    context, last = member.stream()

    assert context["custom"]["name"] == "aevatar.run.context"
    assert last["runError"]["code"] == "NYXID_PROXY_HTTP_404"
    assert last["runError"]["message"].startswith(
        "tool 'nyxid_proxy' execution failed: NYXID_PROXY_HTTP_404: "
    )


@pytest.mark.past_limit("STREAM_LIFETIME")
def test_a_run_outlives_its_stream(studio, person, tracker, monkeypatch):
    monkeypatch.setattr("foundation.limits.STREAM_LIFETIME", timedelta(0))
    member = studio.bind(workflow(write("file", tracker)))

    _, last = member.stream()

    assert last["custom"]["name"] == "aevatar.run.detached"
    run = Run(person, member.url, last["custom"]["payload"]["runId"])
    ok(run.answer(*run.paused_steps()))
    assert ending(run.until())[0] == "completed"


@pytest.mark.past_limit("OPEN_STREAMS")
def test_streams_are_capped_and_every_slot_comes_back(studio, person, tracker, monkeypatch):
    monkeypatch.setattr(streams, "_slots", Slots(1))
    waiting, quick = studio.bind(workflow(write("file", tracker))), studio.bind(ECHO)
    url = f"{quick.url}/invoke/chat:stream"
    assert refusal(person.post(url, json={"revisionId": "other"}))[0] == 409
    events = waiting.stream()
    next(events)

    assert refusal(person.post(url)) == (429, "GATEWAY_BUSY")
    assert ok(person.get(f"{quick.url}/runs"))["runs"] == []
    events.close()
    assert list(quick.stream("x"))[-1] == {"runFinished": {"result": {"output": "x"}}}


def test_the_scope_sees_a_runs_state_and_only_its_invoker_its_data(
    api, sandbox, owner, shared_studio, colleague, agent, person, tracker
):
    steps = assign("repeat", "${input}"), write("file", tracker, "${input}")
    member = shared_studio.bind(workflow(*steps))
    run = member.seen_by(agent).start("private")
    (step,) = run.paused_steps()
    onlookers = [colleague("admin").api, api(sandbox.key(owner, services=[tracker]))]

    for onlooker in onlookers:
        assert step["toolApproval"]["toolCallId"] not in run.seen_by(onlooker).get().text
        assert run.seen_by(onlooker).answer(step).status_code in (403, 404)
        assert refusal(run.seen_by(onlooker).resume()) == (403, "credential_denied")
    ok(run.seen_by(person).resume(**step, approved=False, userInput="private reason"))

    assert "private reason" in run.seen_by(person).until()["finalError"]
    for onlooker in onlookers:
        assert ending(run.seen_by(onlooker).until()) == ("failed", "approval_denied")
        assert "private" not in run.seen_by(onlooker).get().text
        assert "private" not in onlooker.get(f"{member.url}/runs").text


def test_a_run_uses_its_invokers_credential_and_never_the_binders(
    sandbox, owner, shared_studio, colleague, tracker
):
    user = sandbox.user()
    common = sandbox.service(sandbox.organisation({owner: "admin", user: "member"}))
    runner = colleague("runner", user).api
    steps = call("common", request(common)), call("personal", request(tracker))

    detail = shared_studio.bind(workflow(*steps)).seen_by(runner).run()

    assert [step["success"] for step in detail["steps"]] == [True, False]
    assert common.proxy_requests()[0]["credential"] == sandbox.fingerprint(runner.credential)
    assert tracker.requests() == []


def test_stopping_withdraws_what_waits_for_approval(studio, person, tracker):
    run = studio.bind(workflow(write_each("each", tracker))).start('["a", "b"]')
    step, _ = run.paused_steps(2)

    assert ok(run.stop(reason="Wrong list"))["accepted"]

    detail = run.until()
    assert ending(detail) == STOPPED
    assert "Wrong list" in detail["finalError"]
    assert {step["status"] for step in detail["steps"]} == {"cancelled"}
    assert refusal(run.answer(step)) == (409, "WORKFLOW_RUN_ENDED")
    assert ok(run.stop())["accepted"]
    assert pending_approvals(person) == tracker.proxy_requests() == []


def test_a_write_submitted_while_the_run_is_stopped_asks_nobody(
    studio, person, tracker, monkeypatch
):
    with messages_lost():
        run = studio.bind(workflow(write("file", tracker))).start()
    submit = service_calls.executor.submit

    def stop_first(*arguments):
        ok(run.stop())
        return submit(*arguments)

    monkeypatch.setattr(service_calls.executor, "submit", stop_first)
    engine.advance(run.id)

    assert run.until()["steps"][0]["effect"] == "not_applied"
    assert pending_approvals(person) == []


def test_a_write_in_flight_when_its_run_stops_still_gets_its_receipt(studio, tracker):
    steps = write("first", tracker, "first"), write("second", tracker, "second")
    member = studio.bind(workflow(*steps), unattended=True)

    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        run = member.start()
        arrival()
        ok(run.stop())

    wait_until(lambda: run.until()["steps"][0]["effect"] == "applied")
    assert (ending(run.until()), titles(tracker)) == (STOPPED, ["first"])


def test_only_its_invoker_or_a_binder_stops_a_run(shared_studio, colleague, tracker):
    run = shared_studio.bind(workflow(write("file", tracker))).start()

    assert run.seen_by(colleague("author").api).stop().status_code == 403
    ok(run.seen_by(colleague("binder").api).stop())
    assert ending(run.until()) == STOPPED


def test_a_finished_run_cannot_be_stopped_or_resumed(studio):
    run = studio.bind(ECHO).start()
    run.until()

    assert refusal(run.stop()) == refusal(run.resume()) == (409, "WORKFLOW_RUN_ENDED")


def test_odd_bodies_are_refused_and_start_nothing(studio, person):
    member = studio.bind(ECHO)
    bodies = [[], "text", {"prompt": {}}, {"prompt": "\0"}, {"inputParts": [{"type": "file"}]}]

    for body in bodies:
        assert refusal(person.post(f"{member.url}/invoke/chat", json=body))[0] == 400, body
    assert ok(person.get(f"{member.url}/runs"))["runs"] == []
    assert refusal(person.get("/api/workflow/observatory/runs/nonsense"))[0] == 404


@pytest.mark.past_limit("STEPS_IN_SEQUENCE", "STEPS_PER_RUN", "RUN_BYTES")
@pytest.mark.parametrize(
    ("limit", "value", "step"),
    [
        ("STEPS_IN_SEQUENCE", 5, assign("again", "x", next="again")),
        ("STEPS_PER_RUN", 5, assign("again", "x", next="again")),
        ("RUN_BYTES", 100, assign("again", "${input}${input}", next="again")),
    ],
)
def test_a_loop_ends_at_a_limit(studio, monkeypatch, limit, value, step):
    monkeypatch.setattr(limits, limit, value)

    detail = studio.bind(workflow(step)).run("x")

    assert ending(detail) == ("failed", "WORKFLOW_LIMIT_EXCEEDED")
    assert str(value) in detail["finalError"]


@pytest.mark.past_limit("CALL_DEPTH")
def test_a_workflow_that_calls_itself_ends(studio):
    detail = studio.bind(workflow(delegate("again", "triage", retry={"max_attempts": 10}))).run()

    assert ending(detail) == ("failed", "WORKFLOW_LIMIT_EXCEEDED")
    assert detail["statistics"]["totalSteps"] == 9


@pytest.mark.past_limit("STEP_LEASE", "STEP_CLAIMS")
def test_a_step_that_no_worker_can_finish_ends_its_run(studio, monkeypatch):
    with messages_lost():
        run = studio.bind(ECHO).start()
    monkeypatch.setattr(limits, "STEP_LEASE", timedelta(0))
    monkeypatch.setattr(engine.performers, "perform", lambda *arguments: 1 / 0)

    for _ in range(limits.STEP_CLAIMS):
        with pytest.raises(ZeroDivisionError):
            engine.advance(run.id)
    engine.advance(run.id)

    assert ending(run.until()) == ("failed", "WORKFLOW_STEP_LOST")


def test_an_earlier_steps_id_fills_an_integer_parameter(person, agent, tracker):
    issue = agent.write(tracker).json()["resource_id"]
    arguments = {"path_params": {"id": "${input}"}}
    member = Studio(person).bind(workflow(call("get", operation(tracker, "get_issue"), arguments)))

    assert json.loads(member.run(issue)["finalOutput"])["title"] == "Fix the build"
    assert "`path_params.id` must be of type integer" in member.run("seven")["finalError"]


def test_an_abandoned_stream_spoils_no_transaction_when_it_is_collected(studio):
    run = RunRow.objects.get(pk=studio.bind(ECHO).start().id)
    abandoned = streams.Stream(identify(f"Bearer {studio.api.credential}").identity, "Try again.")
    abandoned.frames = stream.frames(run)
    events = iter(abandoned)
    next(events)

    with transaction.atomic():
        events.close()
        assert RunRow.objects.filter(pk=run.pk).exists()
