from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from connected_services import limits
from connected_services.execution import ledger, sweep
from connected_services.execution.checkpoints import Checkpoint
from connected_services.models import Call
from connected_services.tasks import advance_call
from tests.support.client import outcome
from tests.support.timing import age, events, messages_lost, paused
from tests.support.waiting import wait_until

A_SECOND = timedelta(seconds=1)


@pytest.mark.past_limit("WATCHDOG_GRACE")
def test_the_watchdog_waits_for_the_transport_ceiling_and_30_seconds(agent, tracker, settings):
    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        age(call, timedelta(seconds=settings.PROXY_TIMEOUT + 10))
        sweep.sweep_calls()
        assert agent.call(call)["status"] == "running"

        age(call, timedelta(seconds=20))
        sweep.sweep_calls()
        assert outcome(agent.call(call)) == ("uncertain", "may_have_changed")


def test_a_stale_watchdog_changes_nothing(agent, tracker):
    with paused(Checkpoint.BEFORE_SAVE, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        as_the_watchdog_saw_it = Call.objects.get(pk=call["call_id"])
    ended = agent.until(call)

    sweep._recover(as_the_watchdog_saw_it)

    assert agent.call(call) == ended
    assert outcome(ended) == ("success", "applied")


def test_a_worker_that_lost_the_claim_sends_nothing(agent, tracker):
    with messages_lost():
        call = agent.write(tracker, wait=0).json()
    as_the_loser_saw_it = Call.objects.get(pk=call["call_id"])

    advance_call(call["call_id"])
    advance_call(call["call_id"])

    assert not ledger.claim(as_the_loser_saw_it)
    assert len(tracker.proxy_requests()) == 1


def test_a_worker_that_stalls_past_its_watchdog_does_not_send(
    agent, tracker, settings, monkeypatch
):
    settings.PROXY_TIMEOUT = 0.1
    monkeypatch.setattr(limits, "WATCHDOG_GRACE", timedelta(0))
    with paused(Checkpoint.AFTER_CLAIM, tracker) as arrival:
        agent.write(tracker, wait=0)
        call = arrival()
        wait_until(lambda: sweep.sweep_calls() or agent.call(call)["status"] == "uncertain")

    assert outcome(agent.until(call, "error", "success")) == ("error", "not_applied")
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize(("status", "expected"), [(201, "success"), (422, "error")])
def test_a_late_answer_outranks_the_watchdog(agent, tracker, deadline_passes, status, expected):
    tracker.fault(respond={"status": status})
    with paused(Checkpoint.BEFORE_SAVE, tracker) as arrival:
        agent.write(tracker, wait=0)
        deadline_passes(call := arrival())

    assert agent.until(call, expected)["http_status"] == status
    assert events(call)[-1] == "late_result"


def test_a_late_success_outranks_a_persons_guess_and_a_failed_retry(
    agent, person, tracker, deadline_passes
):
    with paused(Checkpoint.BEFORE_SAVE, tracker) as arrival:
        agent.write(tracker, wait=0)
        deadline_passes(call := arrival())
        person.act(call, "resolve", effect="not_applied")
        tracker.fault(respond={"status": 409, "text": "It exists already"})
        assert outcome(agent.act(call, "retry")) == ("error", "not_applied")

    assert agent.until(call, "success")["resource_id"] == "1"


def test_a_late_success_withdraws_the_question_that_its_retry_asked(
    agent, person, tracker, deadline_passes
):
    with paused(Checkpoint.BEFORE_SAVE, tracker) as arrival:
        agent.write(tracker, wait=0)
        deadline_passes(call := arrival())
        person.act(call, "resolve", effect="not_applied")
        person.add_rule("ask")
        assert agent.act(call, "retry").json()["status"] == "approval_required"

    wait_until(lambda: person.get("/api/approvals?status=withdrawn").json()["approvals"])
    assert outcome(agent.call(call)) == ("success", "applied")
    assert len(tracker.requests()) == 1


def test_a_lost_read_is_interrupted(agent, tracker, deadline_passes):
    with ThreadPoolExecutor() as pool, paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        pool.submit(agent.read, tracker)
        deadline_passes(call := arrival())

        assert agent.call(call)["status"] == "interrupted"
    assert len(tracker.requests()) == 1


@pytest.mark.past_limit("QUEUE_LIFETIME")
def test_a_call_that_no_worker_takes_expires_unsent(agent, tracker):
    with messages_lost():
        call = agent.write(tracker, wait=0).json()
    age(call, limits.QUEUE_LIFETIME + A_SECOND)

    sweep.sweep_calls()
    advance_call(call["call_id"])

    assert outcome(agent.call(call)) == ("expired", "not_applied")
    assert tracker.proxy_requests() == []


@pytest.mark.past_limit("PARKED_LIFETIME")
def test_a_call_that_is_never_resumed_expires(agent, tracker):
    tracker.fault(nyxid_error=7000)
    call = agent.write(tracker).json()
    age(call, limits.PARKED_LIFETIME + A_SECOND)

    sweep.sweep_calls()

    assert outcome(agent.call(call)) == ("expired", "not_applied")


@pytest.mark.past_limit("MAX_SETTLE_TIME")
def test_a_read_back_that_no_worker_takes_is_given_up(agent, keyed_tracker):
    keyed_tracker.fault("POST", drop="after")
    with messages_lost():
        call = agent.write(keyed_tracker, wait=0).json()
        advance_call(call["call_id"])
        age(call, limits.MAX_SETTLE_TIME + limits.QUEUE_LIFETIME + A_SECOND)
        sweep.sweep_calls()

    receipt = agent.call(call)
    assert (receipt["status"], receipt["read_back"]) == ("uncertain", "unavailable")
