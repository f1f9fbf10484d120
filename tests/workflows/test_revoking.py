"""Revoking a grant stops its next call, whichever run would make it."""

import pytest

from connected_services.execution.checkpoints import Checkpoint
from tests.support.client import refusal
from tests.support.studio import (
    call,
    delegate,
    ending,
    ok,
    operation,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.timing import paused

REVOKED = ("failed", "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED")
REFUSED = (403, REVOKED[1])


def test_a_revoked_call_site_sends_nothing_until_it_is_bound_again(studio, person, tracker):
    text = workflow(write("first", tracker), write("file", tracker))
    member = studio.bind(text, unattended=True)

    ok(member.revoke("triage/file"))

    assert refusal(member.invoke()) == REFUSED
    assert ok(person.get(f"{member.url}/binding"))["lastBinding"]["grants"][1]["revoked"]
    assert refusal(member.revoke("triage/other")) == (404, "GRANT_NOT_FOUND")
    assert tracker.proxy_requests() == []
    assert ending(studio.bind(text, unattended=True).run())[0] == "completed"


def test_a_run_under_way_does_not_retry_a_revoked_call(studio, tracker):
    retrying = write("file", tracker, retry={"max_attempts": 3, "delay_ms": 0})
    member = studio.bind(workflow(write("first", tracker, "First"), retrying))
    run = member.start()
    (first,) = run.paused_steps()

    ok(member.revoke("triage/file"))
    ok(run.answer(first))

    detail = run.until()
    assert (ending(detail), detail["steps"][1]["attempt"]) == (REVOKED, 1)
    assert titles(tracker) == ["First"]


def test_an_agent_cannot_undo_a_revocation_by_binding_again(studio, agent, tracker):
    text, as_agent = (
        workflow(call("list", operation(tracker, "list_issues"))),
        studio.seen_by(agent),
    )
    member = as_agent.bind(text)

    ok(member.seen_by(studio.api).revoke("triage/list"))

    assert refusal(as_agent.save_and_bind(text, [])) == (
        403,
        "NYXID_EXPLICIT_REQUEST_BINDER_REQUIRED",
    )
    assert refusal(member.invoke()) == REFUSED
    assert ending(studio.bind(text).run())[0] == "completed"


def test_revoking_stops_the_next_item_of_a_child_under_way(studio, tracker):
    child = workflow(write_each("each", tracker, at_once=1), name="child")
    member = studio.bind(workflow(delegate("hand_over", "child")), {"child": child}, True)

    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        run = member.start('["first", "second"]')
        arrival()
        ok(member.revoke("child/each/sub-step"))

    assert (ending(run.until()), titles(tracker)) == (REVOKED, ["first"])


def test_revoking_outranks_an_approval_even_in_an_earlier_revision(studio, tracker):
    def bind(title):
        return studio.bind(workflow(write_each("each", tracker, at_once=1), title), workflowId="w")

    run = bind(write("old", tracker)).start('["first", "second"]')
    first, second = sorted(run.paused_steps(2), key=lambda step: step["stepId"])
    ok(run.answer(second))

    ok(bind(write("new", tracker)).revoke("triage/each/sub-step"))
    ok(run.answer(first))

    assert (ending(run.until()), tracker.proxy_requests()) == (REVOKED, [])


@pytest.mark.parametrize(
    ("name", "step", "call_site"),
    [("renamed", write, "renamed/file"), ("triage", write_each, "triage/file/sub-step")],
)
def test_revoking_reaches_an_earlier_revision_where_the_step_had_another_call_site_id(
    studio, tracker, name, step, call_site
):
    first = workflow(write("other", tracker, "Other"), write("file", tracker))
    run = studio.bind(first, workflowId="w").start()
    (other,) = run.paused_steps()
    member = studio.bind(workflow(step("file", tracker), name=name), workflowId="w")

    ok(member.revoke(call_site))
    ok(run.answer(other))

    assert (ending(run.until()), titles(tracker)) == (REVOKED, ["Other"])
