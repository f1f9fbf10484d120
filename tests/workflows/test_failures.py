"""`retry`, `on_error`, `timeout_ms` and outages, on each kind of step."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from connected_services import limits as call_limits
from connected_services import vault
from connected_services.execution.checkpoints import Checkpoint
from tests.support.factories import ProfileFactory
from tests.support.studio import (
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
from workflows.models import StepRun
from workflows.runs import engine

RETRY = {"max_attempts": 3, "delay_ms": 0}
BUSY = {"status": 429, "json": {"message": "Busy"}}
COMPLETED, TIMED_OUT = ("completed", None), ("failed", "WORKFLOW_STEP_TIMEOUT")
KINDS = ["tool_call", "foreach", "workflow_call"]


@pytest.fixture
def writing(studio, tracker):
    """Binds a workflow whose first step, of the given kind, files the prompt as an issue."""

    def bind(kind, *later_steps, unattended=True, **fields):
        step = {
            "tool_call": write("file", tracker, "${input}", **fields),
            "foreach": write_each("file", tracker, **fields),
            "workflow_call": delegate("file", "child", **fields),
        }[kind]
        child = workflow(write("inner", tracker, "${input}"), name="child")
        return studio.bind(workflow(step, *later_steps), {"child": child}, unattended)

    return bind


def make_steps_due(run, **times):
    StepRun.objects.filter(run=run.id).exclude(due_at=None).update(due_at=timezone.now(), **times)
    engine.advance(run.id)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("faults", "expected"), [(2, "completed"), (3, "failed")])
def test_retry_counts_every_try(writing, tracker, kind, faults, expected):
    tracker.fault("POST", times=faults, respond=BUSY)

    detail = writing(kind, retry=RETRY).run("a")

    assert (ending(detail)[0], detail["steps"][0]["attempt"]) == (expected, 3)
    assert len(tracker.proxy_requests()) == 3


def test_a_retry_waits_for_its_delay(writing, tracker):
    tracker.fault("POST", respond=BUSY)
    run = writing("tool_call", retry={"delay_ms": 60_000}).start("a")
    wait_until(lambda: ok(run.get())["steps"][0]["attempt"] == 2)

    engine.advance(run.id)

    assert StepRun.objects.get(run=run.id).due_at > timezone.now() + timedelta(seconds=20)
    assert len(tracker.proxy_requests()) == 1
    make_steps_due(run)
    assert (ending(run.until()), titles(tracker)) == (COMPLETED, ["a"])


def test_each_try_of_a_write_is_approved_by_itself(writing, tracker):
    tracker.fault("POST", respond=BUSY)
    run = writing("tool_call", unattended=False, retry=RETRY).start("a")

    ok(run.answer(*run.paused_steps()))

    wait_until(lambda: run.paused_steps()[0]["attempt"] == 2)
    assert len(tracker.proxy_requests()) == 1


def test_a_retried_fan_out_sends_only_what_failed(studio, tracker):
    tracker.fault("POST", respond=BUSY)
    each = write_each("each", tracker, at_once=1, retry=RETRY)

    detail = studio.bind(workflow(each), unattended=True).run('["a", "b", "c"]')

    assert titles(tracker) == ["b", "c", "a"]
    outputs = detail["finalOutput"].split("\n---\n")
    assert [json.loads(output)["title"] for output in outputs] == ["a", "b", "c"]


def test_retried_children_go_on_from_the_step_that_failed(studio, tracker, echo):
    echo.fault(times=2, respond=BUSY)
    steps = assign("item", "${input}"), write("file", tracker, "${input}")
    steps += call("check", request(echo)), assign("report", "${item}: ${steps.file.json.title}")
    children = {
        "inner": workflow(*steps, name="inner"),
        "outer": workflow(delegate("hand_down", "inner"), name="outer"),
    }
    parameters = {"sub_step_type": "workflow_call", "sub_param_workflow": "outer"}
    each = {"id": "each", "type": "foreach", "parameters": parameters, "retry": RETRY}

    detail = studio.bind(workflow(each), children, unattended=True).run('["a", "b"]')

    assert detail["finalOutput"] == "a: a\n---\nb: b"
    assert (sorted(titles(tracker)), len(echo.requests())) == (["a", "b"], 4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_write_that_a_read_back_missed_is_retried_under_its_key(writing, owner, tracker, kind):
    tracker.update(honours_idempotency_key=True)
    keyed = {"key_parameter": "request_key", "honours_idempotency_key": True}
    ProfileFactory(owner=owner.id, reads_back=True, **keyed)
    tracker.fault("POST", respond={"status": 504})

    assert ending(writing(kind, retry=RETRY).run("a")) == COMPLETED

    first, second = (sent["headers"]["idempotency-key"] for sent in tracker.requests("POST"))
    assert first == second


@pytest.mark.parametrize("kind", KINDS)
def test_on_error_skips_or_falls_back(writing, tracker, kind):
    tracker.fault("POST", times=None, respond=BUSY)
    following = assign("following", "${steps.file.success} ${input}", next="last")
    steps = following, assign("rescue", "${steps.file.error}"), assign("last", "${input}")

    skipped = writing(kind, *steps, on_error={"strategy": "skip", "default_output": "none"})
    rescued = writing(kind, *steps, on_error={"strategy": "fallback", "fallback_step": "rescue"})

    assert skipped.run("a")["finalOutput"] == "false none"
    assert "NYXID_PROXY_HTTP_429: Busy" in rescued.run("a")["finalOutput"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_timeout_ends_the_run_whatever_retry_and_on_error_say(writing, tracker, sweeping, kind):
    member = writing(kind, timeout_ms=100, retry=RETRY, on_error={"strategy": "skip"})

    with paused(Checkpoint.BEFORE_CLAIM, tracker):
        detail = member.run("a")

    assert (ending(detail), detail["finalError"]) == (TIMED_OUT, "TIMEOUT after 100ms")
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_timeout_does_not_count_the_wait_for_a_person(writing, tracker, kind):
    run = writing(kind, unattended=False, timeout_ms=600_000).start("a")
    (step,) = run.paused_steps()
    clocks = StepRun.objects.filter(run=run.id).exclude(timeout_at=None)
    make_steps_due(run)
    assert not clocks.exists()

    with paused(Checkpoint.AFTER_SEND, tracker):
        ok(run.answer(step))
        wait_until(clocks.exists)

    assert ending(run.until()) == COMPLETED


def test_clocks_start_again_when_a_parked_run_is_resumed(writing, tracker):
    with messages_lost():
        run = writing("workflow_call", timeout_ms=600_000).start("a")
    vault.keep_until(f"run:{run.id}:credential", timezone.now())
    engine.advance(run.id)
    clocks = StepRun.objects.filter(run=run.id).exclude(timeout_at=None)
    assert not clocks.exists()

    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        ok(run.resume())
        arrival()
        assert clocks.exists()


@pytest.fixture
def in_outage(sandbox, owner, studio, tracker):
    """Starts a run whose first try finds NyxID down."""

    def start(**fields):
        member = studio.bind(workflow(call("look", operation(tracker, "list_issues"), **fields)))
        sandbox.fault(owner, "/mcp/config", times=None, drop=True)
        with messages_lost():
            run = member.start()
        engine.advance(run.id)
        return member, run

    return start


def test_a_run_survives_a_short_outage(sandbox, owner, tracker, in_outage):
    _, run = in_outage()
    assert "operation_source_unavailable" in ok(run.get())["steps"][0]["error"]

    sandbox.clear_faults(owner)
    make_steps_due(run)

    assert (ending(run.until()), len(tracker.requests())) == (COMPLETED, 1)


def test_a_long_outage_is_reported_as_one_and_needs_no_rebinding(sandbox, owner, in_outage):
    member, run = in_outage()

    for _ in range(call_limits.SEND_ATTEMPTS):
        make_steps_due(run)

    assert ending(run.until()) == ("failed", "operation_source_unavailable")
    sandbox.clear_faults(owner)
    assert ending(member.run()) == COMPLETED


def test_a_timeout_counts_an_outage(in_outage, sweeping):
    _, run = in_outage(timeout_ms=100)

    assert ending(run.until()) == TIMED_OUT
