"""Answers that prove less than their status says."""

import pytest

from tests.support.client import outcome

APPLIED, UNCERTAIN = ("success", "applied"), ("uncertain", "may_have_changed")
REFUSED = ("error", "not_applied")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"status": 408}, UNCERTAIN),
        ({"json": {"ok": False}}, UNCERTAIN),
        ({"status": 202, "json": {"success": False, "id": 1}}, UNCERTAIN),
        ({"json": {"ok": True, "success": False}}, UNCERTAIN),
        ({"json": {"ok": 0, "success": None, "result": {"ok": False}}}, APPLIED),
        ({"json": [{"ok": False}]}, APPLIED),
    ],
)
def test_what_an_answer_proves_without_a_profile(agent, tracker, answer, expected):
    tracker.fault("POST", respond=answer)

    assert (outcome(agent.write(tracker)), len(tracker.requests())) == (expected, 1)


def test_such_a_field_is_only_data_to_a_read_or_where_a_profile_says_so(agent, tracker, profile):
    profile(user_service_id=tracker.id, succeeded_when="id != `null`")
    tracker.fault(times=None, respond={"json": {"id": 1, "success": False}})

    assert agent.read(tracker).json()["data"] == {"id": 1, "success": False}
    assert outcome(agent.write(tracker)) == APPLIED


@pytest.mark.parametrize("status", [400, 404, 422])
def test_a_refusal_does_not_claim_that_nothing_changed(agent, tracker, status):
    tracker.fault("POST", act=True, respond={"status": status})

    receipt = agent.write(tracker).json()

    assert outcome(receipt) == REFUSED
    assert receipt["next_action"].startswith("The service refused the request")
    assert ("redirected" in receipt["next_action"]) == (status == 404)


@pytest.mark.parametrize(("acted", "methods"), [(True, "POST GET"), (False, "POST GET POST")])
def test_a_retry_after_a_404_reads_back_first(agent, tracker, profile, acted, methods):
    profile(user_service_id=tracker.id, reads_back=True)
    tracker.fault("POST", act=acted, respond={"status": 404})

    retried = agent.act(agent.write(tracker).json(), "retry")

    assert (outcome(retried), len(tracker.records())) == (APPLIED, 1)
    assert [each["method"] for each in tracker.requests()] == methods.split()


@pytest.mark.parametrize("verb", ["write", "read"])
def test_a_repeated_key_says_that_nothing_was_sent(agent, tracker, verb):
    first, again = (getattr(agent, verb)(tracker, idempotency_key="k").json() for _ in range(2))

    assert (first["replayed"], again["replayed"], agent.call(first)["replayed"]) == (
        False,
        True,
        False,
    )
    assert again["next_action"].startswith("Nothing was sent now")
    assert (again["call_id"], len(tracker.requests())) == (first["call_id"], 1)


def test_a_retry_after_a_404_is_not_sent_if_the_read_back_fails(agent, tracker, profile):
    profile(user_service_id=tracker.id, reads_back=True)
    tracker.fault("POST", act=True, respond={"status": 404})
    receipt = agent.write(tracker).json()
    tracker.fault("GET", respond={"status": 500})

    assert agent.act(receipt, "retry").json()["code"] == "RETRY_NOT_SAFE"
    assert len(tracker.records()) == 1
