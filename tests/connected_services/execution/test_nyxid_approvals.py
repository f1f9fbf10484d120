import pytest

from tests.support.client import outcome


def test_a_write_that_nyxid_holds_is_running_until_it_is_let_through(agent, tracker):
    tracker.require_approval("approved", after=0.3)

    assert outcome(agent.write(tracker)) == ("success", "applied")
    assert len(tracker.proxy_requests()) == 1


@pytest.mark.parametrize("answer", ["rejected", "expired", "timed_out"])
def test_7001_is_final(agent, tracker, answer):
    tracker.require_approval(answer)

    receipt = agent.write(tracker).json()

    assert outcome(receipt) == ("denied", "not_applied")
    assert receipt["approval_request_id"]
    assert agent.act(receipt, "resume").json() == receipt
    assert agent.act(receipt, "retry").status_code == 409
    assert (len(tracker.proxy_requests()), tracker.requests()) == (1, [])


@pytest.mark.parametrize(("verb", "ending"), [("write", "success"), ("read", "succeeded")])
def test_7000_parks_the_call_until_it_is_resumed(agent, person, tracker, verb, ending):
    tracker.fault(nyxid_error=7000)

    parked = getattr(agent, verb)(tracker).json()

    assert parked["status"] == "approval_required"
    assert person.decide(parked).status_code == 404
    resumed = agent.tool("get_call", {"call_id": parked["call_id"], "resume": True, "wait": 50})
    assert resumed.json()["status"] == ending
    assert len(tracker.requests()) == 1


def test_nyxids_approval_does_not_replace_ours(agent, person, tracker):
    person.add_rule("ask")
    tracker.require_approval("approved")

    assert agent.write(tracker).json()["status"] == "approval_required"
    assert tracker.proxy_requests() == []
