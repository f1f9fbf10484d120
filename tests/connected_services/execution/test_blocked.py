"""A call that a rule denies is recorded for its owner, and changes nothing for its caller."""

from datetime import timedelta

import pytest
from django.db.models import F

from connected_services import limits
from connected_services.models import AuditEvent, Call
from tests.support.client import outcome, refusal
from tests.support.studio import Studio, workflow, write


def test_it_is_recorded_and_audited_once_with_its_rule(agent, person, owner, tracker):
    person.add_rule("deny", user_service_id=tracker.id, methods=["POST"])

    response = agent.write(tracker)

    assert refusal(response) == (403, "POLICY_DENIED")
    assert response.json()["details"].keys() == {"rule"}
    call = Call.objects.get(owner=owner.id)
    assert (call.headline, call.status, call.effect) == ("POST /issues", "denied", "not_applied")
    assert call.blocked_by == (
        f"The owner's rule 1: Deny POST calls on account {tracker.label} ({tracker.slug})"
    )
    event = AuditEvent.objects.get(owner=owner.id, event="refused")
    assert (event.call_id, event.code) == (call.pk, "POLICY_DENIED")
    assert event.digest
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize("title", ["Blocked", "Another"])
def test_its_idempotency_key_is_still_free(agent, person, tracker, title):
    rule = person.add_rule("deny")
    for _ in range(2):
        response = agent.write(tracker, "Blocked", idempotency_key="once")
        assert refusal(response) == (403, "POLICY_DENIED")
    person.delete(f"/api/policy-rules/{rule['id']}").raise_for_status()

    receipt = agent.write(tracker, title, idempotency_key="once").json()

    assert (outcome(receipt), receipt["replayed"]) == (("success", "applied"), False)
    assert len(tracker.proxy_requests("POST")) == 1


def test_a_dry_run_records_nothing(agent, person, owner, tracker):
    person.add_rule("deny")

    assert agent.write(tracker, dry_run=True).json()["decision"] == "deny"
    assert not Call.objects.filter(owner=owner.id).exists()


def test_a_rule_that_came_while_it_waited_is_recorded_too(agent, person, tracker):
    person.add_rule("ask")
    receipt = agent.write(tracker, wait=0).json()
    person.add_rule("deny", position=1, risk="any_change")

    person.decide(receipt)

    assert agent.until(receipt)["error_code"] == "POLICY_DENIED"
    blocked_by = Call.objects.get(pk=receipt["call_id"]).blocked_by
    assert blocked_by == "The owner's rule 1: Deny write or destructive calls"


def test_a_workflows_call_is_recorded_with_its_run(person, owner, tracker):
    member = Studio(person).bind(workflow(write("file", tracker)), unattended=True)
    person.add_rule("deny")

    run = member.start()
    run.until("failed")

    call = Call.objects.get(owner=owner.id)
    assert (str(call.run_id), call.error_code) == (run.id, "POLICY_DENIED")
    assert tracker.proxy_requests() == []


@pytest.mark.past_limit("BLOCKED_CALLS_KEPT", "BLOCKED_CALLS_INTERVAL")
def test_a_flood_is_counted_and_audited_but_not_listed(agent, person, owner, tracker, monkeypatch):
    monkeypatch.setattr(limits, "BLOCKED_CALLS_KEPT", 2)
    person.add_rule("deny")
    calls = Call.objects.filter(owner=owner.id).order_by("created_at")

    for n in range(5):
        assert refusal(agent.read(tracker, f"/{n}")) == (403, "POLICY_DENIED")
    person.read(tracker, "/another-caller")
    earlier = limits.BLOCKED_CALLS_INTERVAL + timedelta(seconds=1)
    calls.update(created_at=F("created_at") - earlier)
    agent.read(tracker, "/later")

    listed = list(calls.values_list("path", "blocked_after"))
    assert listed == [("/0", 0), ("/1", 3), ("/another-caller", 0), ("/later", 0)]
    assert AuditEvent.objects.filter(owner=owner.id, code="POLICY_DENIED").count() == 7
