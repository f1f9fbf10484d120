"""Agents against NyxID's rate limit."""

import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from django.utils import timezone

from connected_services import limits
from connected_services.models import Call
from connected_services.nyxid import throttling
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal
from tests.support.sandbox import RATE_LIMITED
from tests.support.timing import at_once, events, messages_lost
from tests.support.waiting import wait_until


def test_80_typed_reads_from_8_threads_succeed_under_the_default_limit(agent, owner, tracker):
    owner.limit_rate(per_second=10, burst=30)

    with ThreadPoolExecutor(8) as threads:
        reads = list(threads.map(lambda _: agent.typed(tracker, "list_issues"), range(80)))

    assert [read.json().get("status") for read in reads] == ["succeeded"] * 80
    assert len(tracker.requests()) == 80


@pytest.mark.past_limit("THROTTLED_PAUSE")
def test_another_caller_is_served_while_a_busy_one_still_waits(agent, person, owner, tracker):
    owner.limit_rate(per_second=10, burst=10)

    with ThreadPoolExecutor(44) as threads:
        busy = [threads.submit(agent.read, tracker) for _ in range(44)]
        wait_until(lambda: throttling.seconds_to_defer({"x-api-key": agent.credential}))
        read = person.read(tracker).json()
        still_waiting = sum(not each.done() for each in busy)

    assert (read["status"], still_waiting > 10) == ("succeeded", True)
    assert {each.result().json()["status"] for each in busy} == {"succeeded"}


def test_nothing_waits_for_a_nyxid_that_turns_nobody_away(agent, tracker, monkeypatch):
    monkeypatch.setattr(throttling._Backoff, "wait", lambda *_: pytest.fail("It waited."))

    assert [agent.read(tracker).json()["status"] for _ in range(40)] == ["succeeded"] * 40


@pytest.mark.parametrize("route", ["/oauth/userinfo", "/keys", "/mcp/config"])
def test_a_429_on_any_route_is_waited_out(agent, sandbox, owner, tracker, route, short_backoff):
    sandbox.fault(owner, route, times=3, status=429, json=RATE_LIMITED)

    assert agent.typed(tracker, "list_issues").json()["status"] == "succeeded"
    assert (len(sandbox.nyxid_requests(owner, route)), len(tracker.requests())) == (4, 1)


def test_nyxids_retry_after_is_kept(agent, tracker, short_backoff):
    tracker.fault(nyxid_error=12600, retry_after=1)
    began = time.monotonic()

    assert agent.read(tracker).json()["status"] == "succeeded"
    assert time.monotonic() - began >= 1


@pytest.mark.past_limit("THROTTLED_WAIT")
def test_a_limit_that_never_lifts_ends_in_advice_to_wait(
    agent, sandbox, owner, tracker, monkeypatch
):
    monkeypatch.setattr(limits, "THROTTLED_WAIT", 2)
    tracker.fault(times=None, nyxid_error=1005, retry_after=30)

    read = agent.read(tracker).json()
    sandbox.fault(owner, "/keys", times=None, status=429, json=RATE_LIMITED)
    refused = agent.read(tracker)

    assert (read["error_code"], read["retry_after"]) == ("NYXID_PROXY_HTTP_429", 30)
    assert (refusal(refused)[0], refused.json()["details"]["retry_after"]) == (503, 1)
    assert tracker.requests() == []


def test_a_write_that_was_turned_away_goes_later_on_the_same_approval(
    agent, person, tracker, deadline_passes
):
    person.add_rule("ask", methods=["POST"])
    asked = agent.write(tracker).json()
    tracker.fault("POST", nyxid_error=1005)

    person.decide(asked).raise_for_status()
    wait_until(lambda: "postponed" in events(asked))
    assert outcome(agent.call(asked)) == ("pending", "not_started")
    deadline_passes(asked)

    receipt = agent.until(asked)
    assert outcome(receipt) == ("success", "applied")
    assert receipt["approval_request_id"] == asked["approval_request_id"]
    assert (len(tracker.proxy_requests("POST")), len(tracker.records())) == (2, 1)


def test_a_write_that_was_turned_away_can_still_be_cancelled(agent, tracker):
    tracker.fault("POST", nyxid_error=1005)
    queued = agent.write(tracker, wait=0).json()
    wait_until(lambda: "postponed" in events(queued))

    assert outcome(agent.act(queued, "cancel")) == ("cancelled", "not_applied")
    advance_call(queued["call_id"])
    assert tracker.requests() == []


@pytest.mark.past_limit("THROTTLED_ATTEMPTS", "LONGEST_SEND_PAUSE")
def test_a_write_that_is_always_turned_away_is_given_up(agent, tracker, short_backoff, monkeypatch):
    monkeypatch.setattr(throttling, "_FIRST_GAP", 0.001)
    tracker.fault("POST", times=None, nyxid_error=1005, retry_after=3600)
    with messages_lost():
        queued = agent.write(tracker, wait=0).json()

    advance_call(queued["call_id"])
    call = Call.objects.get(pk=queued["call_id"])
    assert (call.due_at - timezone.now()).total_seconds() <= limits.LONGEST_SEND_PAUSE
    for _ in range(limits.THROTTLED_ATTEMPTS + 2):
        advance_call(queued["call_id"])

    receipt = agent.call(queued)
    assert (*outcome(receipt), receipt["retry_after"]) == ("error", "not_applied", 3600)
    assert len(tracker.proxy_requests()) == limits.THROTTLED_ATTEMPTS


@pytest.mark.past_limit("THROTTLED_WAITERS")
def test_one_credential_cannot_keep_every_thread_waiting(monkeypatch):
    monkeypatch.setattr(limits, "THROTTLED_WAITERS", 4)
    headers = {"x-api-key": f"nyx_{uuid4()}"}
    throttling.back_off(headers)

    acquired = at_once(*[lambda: throttling.acquire(headers, time.monotonic() + 20)] * 6)

    assert sorted(acquired) == [False] * 4 + [True] * 2
