"""The credential that a queued call leaves with."""

from datetime import timedelta

import pytest

from connected_services import limits
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal
from tests.support.submitting import submit
from tests.support.timing import messages_lost

REFRESH = "/delegation/refresh"
REFRESH_FAILED = "NYXID_CHAT_DELEGATION_REFRESH_FAILED"


@pytest.fixture
def sent_with(api, sandbox, owner, echo, monkeypatch):
    """Queues a write under a delegation token, and has a worker take it some seconds later."""
    monkeypatch.setattr(limits, "ADMISSION_FRESHNESS", limits.QUEUE_LIFETIME)

    def send(token, seconds_later):
        with messages_lost():
            call = submit(api(token), echo)
        margin = limits.DELEGATION_REFRESH_MARGIN + timedelta(seconds=seconds_later)
        monkeypatch.setattr(limits, "DELEGATION_REFRESH_MARGIN", margin)
        advance_call(call["call_id"])
        return api(sandbox.token(owner)).call(call)

    return send


@pytest.mark.past_limit("DELEGATION_REFRESH_MARGIN")
@pytest.mark.parametrize(("seconds_later", "is_refreshed"), [(120, False), (180, True)])
def test_a_delegation_token_is_refreshed_in_its_last_two_minutes(
    sandbox, owner, echo, sent_with, seconds_later, is_refreshed
):
    token = sandbox.token(owner, "delegation", client_id="app", ttl=300)

    assert outcome(sent_with(token, seconds_later)) == ("success", "applied")
    assert (echo.proxy_requests()[0]["credential"] != sandbox.fingerprint(token)) is is_refreshed


def test_a_failed_refresh_ends_the_write_without_trying_the_old_token(
    sandbox, owner, echo, sent_with
):
    receipt = sent_with(sandbox.token(owner, "delegation", ttl=300), seconds_later=180)

    assert (*outcome(receipt), receipt["error_code"]) == ("error", "not_applied", REFRESH_FAILED)
    assert echo.proxy_requests() == []


@pytest.mark.past_limit("REFRESH_TIMEOUT")
def test_a_refresh_has_a_time_limit_of_its_own(api, sandbox, owner, tracker, monkeypatch):
    monkeypatch.setattr(limits, "REFRESH_TIMEOUT", 0.2)
    sandbox.fault(owner, REFRESH, delay=5)

    response = api(sandbox.token(owner, "delegation", client_id="app", ttl=100)).write(tracker)

    assert refusal(response) == (503, REFRESH_FAILED)
    assert tracker.proxy_requests() == []


def test_a_token_that_the_proxy_turns_away_parks_the_write(api, sandbox, owner, tracker):
    tracker.fault(nyxid_error=2001)
    parked = api(sandbox.token(owner, client_id="app")).write(tracker)
    assert (parked.status_code, *outcome(parked)) == (202, "authorization_required", "not_started")

    resumed = api(sandbox.token(owner, client_id="app")).act(parked.json(), "resume")

    assert outcome(resumed) == ("success", "applied")
    assert len(tracker.requests()) == 1
