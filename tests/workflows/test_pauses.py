"""A run that waits for a person: for an approval, a fresh credential or an unclear write."""

import json
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from approvals import delivery, lifecycle, notifications
from approvals.models import Approval
from connected_services import vault
from connected_services.execution import actions as call_actions
from tests.support.client import refusal
from tests.support.factories import ProfileFactory
from tests.support.studio import (
    Run,
    assign,
    call,
    ending,
    ok,
    operation,
    request,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.timing import messages_lost
from tests.support.waiting import wait_until
from workflows.models import StepRun
from workflows.runs import engine

RETRY = {"max_attempts": 3, "delay_ms": 0}
COMPLETED = ("completed", None)
PARKED, UNCLEAR = "authorization_required", "awaiting_reconciliation"


def inbox(person):
    return ok(person.get("/api/approvals?status=pending"))["approvals"]


def without_credential(member):
    """A run whose credential expired before a worker came to it."""
    with messages_lost():
        run = member.start()
    vault.keep_until(f"run:{run.id}:credential", timezone.now())
    engine.advance(run.id)
    run.until(PARKED)
    return run


def test_an_agents_write_is_answered_in_its_owners_inbox(sandbox, studio, agent, person, tracker):
    run = studio.bind(workflow(write("file", tracker))).seen_by(agent).start()
    (step,) = run.paused_steps()
    assert refusal(run.answer(step)) == (403, "PERSON_REQUIRED")

    (approval,) = inbox(person)
    ok(person.post(f"/api/approvals/{approval['id']}/decide", json={"approved": True}))

    assert "step file" in approval["requester"]
    assert ending(run.until()) == COMPLETED
    (sent,) = tracker.proxy_requests()
    assert sent["credential"] == sandbox.fingerprint(agent.credential)


def test_an_answer_counts_once(studio, tracker):
    run = studio.bind(workflow(write("file", tracker), write("next", tracker))).start()
    (step,) = run.paused_steps()

    assert ok(run.answer(step))["accepted"]
    assert ok(run.answer(step))["accepted"]
    assert refusal(run.answer(step, approved=False)) == (409, "APPROVAL_ALREADY_CLOSED")
    wait_until(lambda: run.paused_steps()[0]["stepId"] == "next")
    assert len(tracker.proxy_requests()) == 1


def test_ids_that_do_not_all_match_decide_nothing(studio, person, tracker):
    member = studio.bind(workflow(write("file", tracker)))
    run, other = member.start(), member.start()
    (step,), (others,) = run.paused_steps(), other.paused_steps()
    ids = step["toolApproval"]
    wrong = [others, step | {"stepId": "other"}]
    wrong += [step | {"toolApproval": ids | {name: others["toolApproval"][name]}} for name in ids]
    wrong += [step | {"toolApproval": ids | {"executionId": odd}} for odd in ("²", "9" * 5000)]

    for answer in wrong:
        assert refusal(run.answer(answer)) == (409, "TOOL_APPROVAL_MISMATCH")
    assert refusal(run.resume(stepId="file", approved=True)) == (409, "QUESTION_NOT_OPEN")
    assert len(inbox(person)) == 2


def test_a_denial_is_not_retried_but_can_be_handled(studio, person, tracker):
    fallback = {"strategy": "fallback", "fallback_step": "report"}
    steps = write("file", tracker, retry=RETRY, on_error=fallback), assign("report", "${input}")
    run = studio.bind(workflow(*steps)).start()

    ok(run.answer(*run.paused_steps(), approved=False))

    assert json.loads(run.until()["finalOutput"])["error_code"] == "approval_denied"
    assert inbox(person) == tracker.proxy_requests() == []


def test_an_approval_that_nobody_answers_ends_the_run(studio, owner, tracker):
    run = studio.bind(workflow(write("file", tracker, retry=RETRY))).start()
    run.paused_steps()

    Approval.objects.filter(owner=owner.id).update(expires_at=timezone.now())
    lifecycle.expire_overdue()

    assert ending(run.until()) == ("failed", "NYXID_CHAT_APPROVAL_EXPIRED")


def test_with_nobody_to_ask_the_step_fails_at_once(api, sandbox, owner, shared_studio):
    organisation = sandbox.organisation({owner: "admin"})
    tracker = sandbox.service(organisation)
    ok(shared_studio.give_role(organisation, "runner"))
    member = shared_studio.bind(workflow(write("file", tracker)))

    detail = member.seen_by(api(sandbox.key(organisation, services=[tracker]))).run()

    assert ending(detail) == ("failed", "APPROVAL_NO_APPROVER")


def test_a_fan_out_notifies_once_and_is_decided_together(studio, person, tracker):
    member = studio.bind(workflow(write_each("each", tracker, at_once=2)))
    with (
        mock.patch.object(delivery, "is_configured", return_value=True),
        mock.patch.object(notifications, "enqueue") as notified,
    ):
        run = member.start('["a", "b", "c", "d", "e"]')
        run.paused_steps(5)
    approvals = inbox(person)

    decision = {"ids": [approval["id"] for approval in approvals], "approved": True}
    ok(person.post("/api/approvals/decide", json=decision))

    assert notified.call_count == len({approval["group"] for approval in approvals}) == 1
    assert ending(run.until()) == COMPLETED
    assert sorted(titles(tracker)) == ["a", "b", "c", "d", "e"]


def test_a_fan_out_resumed_after_a_pause_does_not_repeat_finished_writes(studio, tracker):
    run = studio.bind(workflow(write_each("each", tracker, retry=RETRY))).start('["a", "b", "c"]')
    first, second, third = run.paused_steps(3)
    ok(run.answer(first))
    wait_until(tracker.records)

    ok(run.answer(second, approved=False))
    ok(run.answer(third))

    assert ending(run.until()) == ("failed", "approval_denied")
    assert titles(tracker) == ["a", "c"]


def test_answering_one_write_leaves_the_rest_of_its_fan_out_alone(studio, tracker):
    run = studio.bind(workflow(write_each("each", tracker))).start('["a", "b", "c"]')
    step, *_ = run.paused_steps(3)

    with mock.patch.object(call_actions, "resume") as resumed:
        ok(run.answer(step))

    resumed.assert_not_called()


def test_an_answer_brings_the_credential_that_the_write_leaves_with(
    api, sandbox, owner, studio, person, tracker
):
    run = studio.bind(workflow(write("file", tracker))).start()
    (step,) = run.paused_steps()
    sandbox.revoke(person.credential)
    fresh = api(sandbox.token(owner))

    ok(run.seen_by(fresh).answer(step))

    assert ending(run.until()) == COMPLETED
    (sent,) = tracker.proxy_requests()
    assert sent["credential"] == sandbox.fingerprint(fresh.credential)


def test_an_expired_credential_parks_the_run_until_its_invoker_resumes_it(
    api, sandbox, owner, studio, agent, tracker
):
    run = without_credential(studio.bind(workflow(call("look", request(tracker)))))
    assert refusal(run.seen_by(agent).resume()) == (403, "credential_denied")
    assert tracker.proxy_requests() == []

    ok(run.seen_by(api(sandbox.token(owner))).resume())

    assert ending(run.until()) == COMPLETED


def test_an_approval_stands_while_the_run_waits_for_a_credential(
    api, sandbox, owner, studio, person, tracker
):
    run = studio.bind(workflow(write("file", tracker))).start()
    (step,) = run.paused_steps()
    vault.keep_until(f"call:{step['callId']}:credential", timezone.now())
    ok(person.decide({"approval_request_id": step["toolApproval"]["approvalRequestId"]}))
    run.until(PARKED)
    assert tracker.proxy_requests() == []

    ok(run.seen_by(api(sandbox.token(owner))).resume())

    assert (ending(run.until()), len(tracker.records())) == (COMPLETED, 1)


@pytest.mark.parametrize("published", [False, True])
def test_a_token_that_nyxid_rejects_parks_the_run(api, sandbox, owner, studio, tracker, published):
    capability = operation(tracker, "list_issues") if published else request(tracker)
    member = studio.bind(workflow(call("look", capability)))
    sandbox.revoke(studio.api.credential)

    events = member.stream()
    run_id, parked = next(events)["custom"]["payload"]["runId"], next(events)["custom"]
    ok(Run(api(sandbox.token(owner)), member.url, run_id).resume())

    assert (parked["name"], parked["payload"]["status"]) == ("aevatar.run.parked", PARKED)
    assert "runFinished" in list(events)[-1]


def test_a_run_that_nobody_resumes_fails(studio, tracker):
    run = without_credential(studio.bind(workflow(call("look", request(tracker), retry=RETRY))))

    StepRun.objects.filter(run=run.id).update(due_at=timezone.now() - timedelta(seconds=1))
    engine.advance(run.id)

    assert ending(run.until()) == ("failed", "NYXID_UNAUTHORIZED")


@pytest.mark.parametrize(
    ("drop", "effect", "sent"), [("after", "applied", 1), ("before", "not_applied", 2)]
)
def test_an_uncertain_write_parks_the_run_until_a_person_resolves_it(
    studio, person, tracker, drop, effect, sent
):
    tracker.fault("POST", drop=drop)
    step = write("file", tracker, retry=RETRY, on_error={"strategy": "skip"})
    run = studio.bind(workflow(step), unattended=True).start()
    (parked,) = run.until(UNCLEAR)["steps"]
    ok(run.resume())
    assert run.until(UNCLEAR)["steps"][0]["effect"] == "may_have_changed"

    ok(person.act({"call_id": parked["callId"]}, "resolve", effect=effect))

    assert ending(run.until()) == COMPLETED
    assert (len(tracker.proxy_requests()), len(tracker.records())) == (sent, 1)


def test_an_uncertain_write_goes_on_once_it_is_read_back(studio, owner, tracker):
    ProfileFactory(owner=owner.id, reads_back=True)
    tracker.fault("POST", drop="after")

    detail = studio.bind(workflow(write("file", tracker, retry=RETRY)), unattended=True).run()

    (issue,) = tracker.records()
    assert json.loads(detail["finalOutput"]) == issue
