"""A call that waited is checked again before it is sent."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Approval
from connected_services.execution import payloads
from connected_services.models import Call, VaultEntry
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal
from tests.support.timing import events, messages_lost
from tests.support.waiting import wait_until

APPLIED = ("success", "applied")


@pytest.fixture
def stopped_by(agent, person, tracker):
    """Approves a call, and gives the code that then keeps it from the proxy."""

    def approve(asked):
        assert person.decide(asked).status_code == 200
        receipt = person.until(asked)
        assert (receipt["effect"], tracker.proxy_requests()) == ("not_applied", [])
        return receipt["error_code"]

    return approve


def test_an_approval_fits_only_the_frozen_call(asked, stopped_by):
    call = Call.objects.get(pk=asked["call_id"])
    admission = payloads.admission_of(call.pk)
    admission.request.body = b'{"title":"Something else"}'
    payloads.keep_admission(call, admission)

    assert stopped_by(asked) == "approval_grant_mismatch"


def test_a_deny_rule_made_meanwhile_outranks_the_approval(person, asked, stopped_by):
    person.add_rule("deny", position=1)

    assert stopped_by(asked) == "POLICY_DENIED"


def test_an_ask_rule_made_meanwhile_stops_a_queued_write(agent, person, tracker):
    with messages_lost():
        call = agent.write(tracker, wait=0).json()
    person.add_rule("ask")

    advance_call(call["call_id"])

    assert tracker.proxy_requests() == []
    person.decide(agent.call(call))
    assert outcome(agent.until(call)) == APPLIED


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"catalog_slug": "another"}, "NYXID_OPERATION_AUTHORITY_DRIFT"),
        ({"slug": "renamed"}, "NYXID_OPERATION_AUTHORITY_DRIFT"),
        ({"status": "expired"}, "SERVICE_CREDENTIAL_EXPIRED"),
    ],
)
def test_a_service_changed_meanwhile_is_not_called(tracker, asked, stopped_by, change, code):
    tracker.update(**change)

    assert stopped_by(asked) == code


def test_an_operation_withdrawn_meanwhile_is_not_called(agent, person, tracker, stopped_by):
    person.add_rule("ask")
    asked = agent.typed(tracker, "create_issue", {"body": {"title": "Typed"}}).json()
    tracker.update(endpoints=[])

    assert stopped_by(asked) == "NYXID_OPERATION_CONTRACT_DRIFT"


def test_a_key_revoked_meanwhile_is_not_replaced_by_the_approvers(
    sandbox, agent, asked, stopped_by
):
    sandbox.revoke(agent.credential)

    assert stopped_by(asked) == "NYXID_UNAUTHORIZED"


def test_an_expired_token_parks_the_call_and_the_approval_stands(api, sandbox, owner, person, echo):
    stale, fresh, other = (api(sandbox.token(owner, client_id=app)) for app in ("a", "a", "b"))
    asked = stale.invoke(echo, method="DELETE", relative_path="/things/1").json()
    credential = VaultEntry.objects.filter(name=f"call:{asked['call_id']}:credential")
    assert credential.get().expires_at <= timezone.now() + timedelta(seconds=900)
    credential.update(expires_at=timezone.now())

    person.decide(asked)

    assert fresh.until(asked, "authorization_required")["effect"] == "not_started"
    assert refusal(other.act(asked, "resume")) == (404, "CALL_NOT_FOUND")
    Approval.objects.filter(call_id=asked["call_id"]).update(expires_at=timezone.now())
    assert outcome(fresh.act(asked, "resume")) == APPLIED
    assert [r["credential"] for r in echo.proxy_requests()] == [
        sandbox.fingerprint(fresh.credential)
    ]


def test_an_outage_does_not_lose_the_approval(
    sandbox, owner, agent, person, asked, deadline_passes
):
    sandbox.fault(owner, "/keys", status=503)
    person.decide(asked)
    wait_until(lambda: "postponed" in events(asked))

    deadline_passes(asked)

    assert outcome(agent.until(asked)) == APPLIED


@pytest.mark.parametrize(("hours_left", "status"), [(1, "success"), (0, "approval_required")])
def test_a_retry_asks_again_only_once_the_approval_has_run_out(
    agent, person, tracker, asked, hours_left, status
):
    tracker.fault(respond={"status": 429})
    person.decide(asked)
    agent.until(asked, "error")
    expires_at = timezone.now() + timedelta(hours=hours_left)
    Approval.objects.filter(call_id=asked["call_id"]).update(expires_at=expires_at)

    assert agent.act(asked, "retry").json()["status"] == status
