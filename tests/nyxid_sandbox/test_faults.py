import time

import httpx
import pytest

from nyxid_sandbox.journal import MAX_BODY_BYTES, MAX_ENTRIES, Journal
from tests.support.sandbox import SandboxError
from tests.support.waiting import wait_until


@pytest.fixture
def create(wire, key, tracker):
    def create(**options):
        return wire.proxy(key, tracker, "/issues", "POST", json={"title": "One"}, **options)

    return create


def test_a_write_lands_after_the_caller_has_gone(create, tracker):
    tracker.fault(delay_before=1)

    with pytest.raises(httpx.ReadTimeout):
        create(timeout=0.05)

    assert tracker.records() == []
    assert len(wait_until(tracker.records)) == len(tracker.requests()) == 1


def test_a_provider_acts_and_then_answers_slowly(create, tracker):
    tracker.fault(delay_after=600)

    with pytest.raises(httpx.ReadTimeout):
        create(timeout=0.05)

    assert len(wait_until(tracker.records)) == 1


@pytest.mark.parametrize(("drop", "writes"), [("before", 0), ("after", 1)])
def test_a_dropped_connection(create, tracker, drop, writes):
    tracker.fault(drop=drop)

    with pytest.raises(httpx.RemoteProtocolError):
        create()

    assert len(tracker.records()) == len(tracker.requests()) == writes
    assert len(tracker.proxy_requests()) == 1


@pytest.mark.parametrize("act", [False, True])
def test_a_canned_answer(create, tracker, act):
    tracker.fault(respond={"status": 502, "text": "down"}, act=act)

    response = create()

    assert (response.status_code, response.text) == (502, "down")
    assert (len(tracker.requests()), len(tracker.records())) == (1, act)


def test_an_answer_can_drip(create, tracker):
    tracker.fault(respond={"base64": "AAEC", "drip_seconds": 0.2})
    started = time.monotonic()

    assert create().content == b"\0\1\2"
    assert time.monotonic() - started >= 0.19


def test_an_answer_can_be_cut_short(create, tracker):
    tracker.fault(respond={"text": "0123456789", "cut_after_bytes": 4})

    with pytest.raises(httpx.RemoteProtocolError, match="received 4 bytes, expected 10"):
        create()


def test_nyxids_own_errors(create, tracker):
    tracker.fault(nyxid_error=7000)
    tracker.fault(nyxid_error=1005, retry_after=7, message="Slow down")
    tracker.fault(nyxid_error=8002, act=True)

    approval, limited, timed_out = create(), create(), create()

    assert (approval.status_code, "request_id" in approval.json()) == (403, True)
    assert (limited.headers["retry-after"], limited.json()["message"]) == ("7", "Slow down")
    assert (timed_out.status_code, len(tracker.records())) == (504, 1)


def test_faults_wait_for_a_match_and_run_out(create, tracker):
    tracker.fault("GET", respond={"status": 500})
    tracker.fault(path="/issues/*", respond={"status": 500})
    tracker.fault("POST", "/issues", times=2, respond={"status": 503})
    assert [create().status_code for _ in range(3)] == [503, 503, 201]

    tracker.fault(times=None, respond={"status": 418})
    assert {create().status_code for _ in range(3)} == {418}
    tracker.clear_faults()
    assert create().status_code == 201


def test_a_fault_in_nyxid_touches_one_user(sandbox, wire, owner, key):
    sandbox.fault(owner, "/keys", status=503, text="down")

    assert wire.call(sandbox.key(sandbox.user()), "/api/v1/keys").status_code == 200
    assert [wire.call(key, "/api/v1/keys").status_code for _ in range(2)] == [503, 200]
    assert len(sandbox.nyxid_requests(owner, "/api/v1/keys")) == 2


def test_a_mistyped_fault_is_refused(tracker):
    with pytest.raises(SandboxError, match="'body' was unexpected"):
        tracker.fault(respond={"body": "text"})


def test_a_journal_keeps_only_the_newest_entries():
    journal = Journal()
    for number in range(MAX_ENTRIES + 1):
        journal.add({"number": number})
    assert (len(journal.entries()), journal.entries()[0]) == (MAX_ENTRIES, {"number": 1})

    journal.add({"number": "large"}, MAX_BODY_BYTES)
    journal.add({"number": "last"}, 1)
    assert journal.entries() == [{"number": "last"}]
