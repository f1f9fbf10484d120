"""A database connection that breaks at the worst moments: just before a commit, or just after."""

from datetime import timedelta

import psycopg
import pytest
from django.db import OperationalError, connection, transaction

from connected_services import audit, limits, vault
from connected_services.execution import dispatch
from connected_services.tasks import advance_call
from foundation.database import Outage, detect_outage, is_outage
from tests.support.client import outcome
from tests.support.timing import events, messages_lost

APPLIED = ("success", "applied")


def hang_up():
    raise OperationalError from psycopg.OperationalError("the connection is lost")


@pytest.fixture
def queued(agent, tracker):
    with messages_lost():
        return agent.write(tracker, wait=0).json()


@pytest.fixture
def break_at(monkeypatch, queued):
    """Break the transaction that records this event of the queued call."""
    monkeypatch.setattr("foundation.limits.SAVE_RETRY_PAUSE", 0.01)
    record_call = audit.record_call

    def order(wanted, *, commits, times=1):
        turns = iter(range(times))

        def record_then_break(call, event, *args):
            record_call(call, event, *args)
            if (str(call.pk), event) == (queued["call_id"], wanted) and next(turns, -1) >= 0:
                transaction.on_commit(hang_up) if commits else hang_up()

        monkeypatch.setattr(audit, "record_call", record_then_break)

    return order


@pytest.mark.parametrize(
    ("event", "commits", "times"), [("sending", True, 1), ("ended", True, 1), ("ended", False, 3)]
)
def test_the_worker_goes_on_and_records_everything_once(
    agent, tracker, queued, break_at, event, commits, times
):
    break_at(event, commits=commits, times=times)

    advance_call(queued["call_id"])

    assert outcome(agent.call(queued)) == APPLIED
    assert events(queued) == ["accepted", "sending", "ended"]
    assert len(tracker.requests()) == 1


def test_a_claim_that_did_not_commit_is_not_mistaken_for_a_rivals(
    agent, tracker, queued, break_at, monkeypatch
):
    break_at("sending", commits=False)
    retry_through_outage = dispatch.retry_through_outage

    def after_a_rival_claims(*args):
        assert dispatch.ledger.claim(dispatch.Call.objects.get(pk=queued["call_id"]))
        return retry_through_outage(*args)

    monkeypatch.setattr(dispatch, "retry_through_outage", after_a_rival_claims)

    advance_call(queued["call_id"])

    assert (agent.call(queued)["status"], tracker.requests()) == ("running", [])


def test_an_answer_is_not_held_for_ever(
    agent, tracker, queued, break_at, monkeypatch, deadline_passes
):
    monkeypatch.setattr(limits, "SAVE_PATIENCE", timedelta(milliseconds=30))
    break_at("ended", commits=False, times=10**6)

    with pytest.raises(Outage):
        advance_call(queued["call_id"])

    monkeypatch.undo()
    deadline_passes(queued)
    assert outcome(agent.call(queued)) == ("uncertain", "may_have_changed")
    assert len(tracker.requests()) == 1


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        (psycopg.errors.AdminShutdown(), True),
        (psycopg.errors.DeadlockDetected(), False),
        (psycopg.errors.ProgramLimitExceeded(), False),
        (None, False),
    ],
)
def test_a_fault_of_the_query_is_no_outage(cause, expected):
    error = OperationalError()
    error.__cause__ = cause

    assert is_outage(error) is expected


def test_what_a_read_back_found_is_held_too(agent, keyed_tracker, queued, break_at):
    keyed_tracker.fault("POST", drop="after")
    break_at("read_back", commits=False, times=3)

    advance_call(queued["call_id"])

    assert outcome(agent.until(queued)) == APPLIED
    assert [each["method"] for each in keyed_tracker.requests()] == ["POST", "GET"]


def test_a_full_disk_is_an_outage_inside_a_savepoint_too(db):
    with connection.cursor() as cursor:
        (pages,) = cursor.execute("PRAGMA page_count").fetchone()
        (free,) = cursor.execute("PRAGMA freelist_count").fetchone()
        cursor.execute(f"PRAGMA max_page_count = {pages}")

    with pytest.raises(Outage), detect_outage(), transaction.atomic(), transaction.atomic():
        vault.put("too large", bytes(4096 * (free + 100)), None)
    # The limit is this connection's own.
    connection.close()
