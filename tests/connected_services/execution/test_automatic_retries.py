import socket

import pytest

from connected_services import limits
from connected_services.tasks import advance_call
from tests.support.client import outcome
from tests.support.timing import events, messages_lost


@pytest.fixture
def queued(agent, tracker):
    with messages_lost():
        return agent.write(tracker, wait=0).json()


@pytest.fixture
def closed_port():
    """The address of a port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_a_write_that_never_left_is_sent_when_nyxid_is_back(
    agent, sandbox, tracker, queued, closed_port, settings, deadline_passes, monkeypatch
):
    monkeypatch.setattr(limits, "ADMISSION_FRESHNESS", limits.QUEUE_LIFETIME)
    settings.NYXID_URL = closed_port
    advance_call(queued["call_id"])
    settings.NYXID_URL = sandbox.url
    assert events(queued) == ["accepted", "sending", "postponed"]
    assert outcome(agent.call(queued)) == ("pending", "not_started")

    deadline_passes(queued)

    assert outcome(agent.until(queued)) == ("success", "applied")
    assert len(tracker.proxy_requests()) == 1


@pytest.mark.past_limit("SEND_ATTEMPTS")
def test_a_write_that_cannot_leave_is_given_up(agent, sandbox, queued, closed_port, settings):
    settings.NYXID_URL = closed_port
    for _ in range(limits.SEND_ATTEMPTS + 2):
        advance_call(queued["call_id"])
    settings.NYXID_URL = sandbox.url

    receipt = agent.call(queued)
    assert (*outcome(receipt), receipt["error_code"]) == (
        "error",
        "not_applied",
        "NYXID_UNAVAILABLE",
    )
    assert events(queued).count("postponed") == limits.SEND_ATTEMPTS - 1


def test_a_write_is_not_retried_after_a_429(agent, tracker):
    tracker.fault(respond={"status": 429, "headers": {"retry-after": 0}})

    receipt = agent.write(tracker).json()

    assert (*outcome(receipt), receipt["retry_after"]) == ("error", "not_applied", 0)
    assert len(tracker.requests()) == 1


@pytest.mark.past_limit("READ_RETRIES")
@pytest.mark.parametrize(
    ("refusals", "retry_after", "status", "requests"),
    [(2, 0, "succeeded", 3), (None, 0, "failed", 3), (1, 60, "failed", 1)],
)
def test_a_read_is_retried_after_a_short_429_twice_at_most(
    agent, tracker, refusals, retry_after, status, requests
):
    tracker.fault(times=refusals, respond={"status": 429, "headers": {"retry-after": retry_after}})

    assert agent.read(tracker).json()["status"] == status
    assert len(tracker.requests()) == requests
