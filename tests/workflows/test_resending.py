"""Which writes `retry` sends again, and how a step treats a write's ambiguous response."""

import pytest

from tests.support.factories import ProfileFactory
from tests.support.studio import (
    call,
    delegate,
    ending,
    request,
    step,
    titles,
    workflow,
    write,
    write_each,
)

RETRY = {"max_attempts": 3, "delay_ms": 0}
KINDS = ["tool_call", "foreach", "workflow_call", "foreach of workflow_call"]


@pytest.fixture
def retrying(studio, tracker):
    """Binds a workflow whose one step, of the given kind, files the prompt and has `retry`."""

    def bind(kind="tool_call"):
        calling = {"sub_step_type": "workflow_call", "sub_param_workflow": "child"}
        first = {
            "tool_call": write("file", tracker, "${input}"),
            "foreach": write_each("file", tracker),
            "workflow_call": delegate("file", "child"),
            "foreach of workflow_call": step("file", "foreach", **calling),
        }[kind]
        child = workflow(write("inner", tracker, "${input}", retry=RETRY), name="child")
        return studio.bind(workflow(first | {"retry": RETRY}), {"child": child}, unattended=True)

    return bind


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("status", [404, 409])
def test_a_write_that_the_service_refused_is_not_sent_again(retrying, tracker, kind, status):
    tracker.fault("POST", times=None, act=True, respond={"status": status})

    assert ending(retrying(kind).run("a")) == ("failed", f"NYXID_PROXY_HTTP_{status}")
    assert titles(tracker) == ["a"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", [{"respond": {"status": 429}}, {"nyxid_error": 8004}])
def test_a_write_that_was_rate_limited_or_never_arrived_is_sent_again(
    retrying, tracker, kind, fault
):
    tracker.fault("POST", **fault)

    assert ending(retrying(kind).run("a")) == ("completed", None)
    assert (titles(tracker), len(tracker.proxy_requests())) == (["a"], 2)


def test_a_refused_read_is_made_again(studio, tracker):
    tracker.fault("GET", respond={"status": 404})

    detail = studio.bind(workflow(call("look", request(tracker), retry=RETRY))).run()

    assert (ending(detail), len(tracker.requests())) == (("completed", None), 2)


def test_a_child_does_not_start_over_past_a_refusal_that_it_skipped(studio, tracker, echo):
    tracker.fault("POST", times=None, act=True, respond={"status": 404})
    echo.fault(respond={"status": 500})
    steps = write("file", tracker, "a", on_error={"strategy": "skip"}), call("look", request(echo))
    children = {"child": workflow(*steps, name="child")}

    member = studio.bind(workflow(delegate("all", "child", retry=RETRY)), children, unattended=True)

    assert ending(member.run()) == ("completed", None)
    assert (titles(tracker), len(echo.requests())) == (["a"], 2)


@pytest.mark.parametrize("answer", [{"status": 408}, {"json": {"ok": False}}])
def test_an_ambiguous_response_parks_the_run(retrying, tracker, answer):
    tracker.fault("POST", times=None, act=True, respond=answer)

    retrying().start("a").until("awaiting_reconciliation")

    assert titles(tracker) == ["a"]


def test_a_write_that_failed_inside_a_200_fails_its_step(retrying, owner, tracker):
    ProfileFactory(owner=owner.id, user_service_id=tracker.id, succeeded_when="ok == `true`")
    tracker.fault("POST", times=None, respond={"json": {"ok": False, "error": "no_channel"}})

    detail = retrying().run("a")

    assert ending(detail) == ("failed", "PROVIDER_REPORTED_FAILURE")
    assert ("no_channel" in detail["finalError"], len(tracker.requests())) == (True, 1)
