from concurrent.futures import ThreadPoolExecutor

import pytest

from connected_services.models import AuditEvent
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal, replay_of

APPLIED = ("success", "applied")
UNCERTAIN = ("uncertain", "may_have_changed")


def test_nothing_is_read_for_a_change_until_it_is_approved(
    manage, approve, person, tracker, nyxid, traffic
):
    person.add_rule("allow")

    asked = manage("update", id=tracker.id, label="Renamed", active=False)
    advance_call(asked.json()["call_id"])
    assert traffic() == ["GET /keys"]
    receipt = approve(asked)
    advance_call(receipt["call_id"])

    assert outcome(receipt) == APPLIED
    assert receipt["provenance"]["mode"] == "management"
    assert traffic()[1:] == [f"GET /keys/{tracker.id}", f"PUT /keys/{tracker.id}"]
    row = nyxid.ok("GET", f"/keys/{tracker.id}")
    assert (row["label"], row["is_active"]) == ("Renamed", False)
    assert tracker.proxy_requests() == []
    events = AuditEvent.objects.filter(call_id=receipt["call_id"]).order_by("id")
    assert [each.event for each in events] == ["accepted", "approved", "sending", "ended"]


def test_a_denied_rotation_reads_and_writes_nothing_more(manage, person, tracker, traffic):
    receipt = manage("rotate_credential", id=tracker.id, credential="new-token").json()

    person.decide(receipt, approved=False)

    assert outcome(person.until(receipt)) == ("denied", "not_applied")
    assert traffic() == ["GET /keys"]


def test_a_deny_rule_refuses_a_change(manage, person, tracker, writes):
    person.add_rule("deny", tool_set="management")

    assert refusal(manage("delete", id=tracker.id)) == (403, "POLICY_DENIED")
    assert writes() == []


def test_a_service_is_connected_routed_switched_on_and_disconnected(manage, approve, nyxid):
    created = approve(manage("create", service_slug="demo-tracker", credential="token"))
    service_id = created["resource_id"]
    path = f"/keys/{service_id}"

    approve(manage("route", id=service_id, node_id="node-1"))
    assert nyxid.ok("GET", path)["node_id"] == "node-1"
    approve(manage("route", id=service_id, direct=True))
    assert nyxid.ok("GET", path)["node_id"] is None
    nyxid.ok("PUT", path, is_active=False)
    approve(manage("update", id=service_id, active=True))
    assert nyxid.ok("GET", path)["is_active"] is True

    assert outcome(approve(manage("delete", id=service_id))) == APPLIED
    assert nyxid.ok("GET", "/keys")["keys"] == []


@pytest.mark.parametrize(
    "drift",
    [
        {"slug": "other"},
        {"catalog_slug": "other"},
        {"endpoint_url": "https://elsewhere.example.test"},
        {"api_key_id": "other"},
        {"node_id": "node-2"},
        {"is_active": False},
    ],
    ids=str,
)
def test_an_instance_that_changed_while_it_waited_is_left_alone(
    manage, approve, tracker, writes, drift
):
    asked = manage("rotate_credential", id=tracker.id, credential="new-token")
    tracker.update(**drift)

    receipt = approve(asked)

    assert outcome(receipt) == ("error", "not_applied")
    assert receipt["error_code"] == "NYXID_OPERATION_AUTHORITY_DRIFT"
    assert writes() == []


def test_a_new_label_or_health_is_still_the_same_instance(manage, approve, tracker):
    asked = manage("rotate_credential", id=tracker.id, credential="new-token")
    tracker.update(label="Renamed", status="expired")

    assert outcome(approve(asked)) == APPLIED


def test_an_instance_that_is_gone_is_drift(manage, approve, tracker, nyxid):
    asked = manage("update", id=tracker.id, label="New")
    nyxid.ok("DELETE", f"/keys/{tracker.id}")

    assert approve(asked)["error_code"] == "NYXID_OPERATION_AUTHORITY_DRIFT"


def test_only_an_admin_changes_an_organisations_services(manage, approve, sandbox, owner, writes):
    organisation = sandbox.organisation({owner: "admin"})
    shared = sandbox.service(organisation)
    new = {"service_slug": "demo-tracker", "credential": "token", "org": organisation.id}
    assert outcome(approve(manage("create", **new))) == APPLIED
    assert len(organisation.services()) == 2
    asked = manage("delete", id=shared.id)

    owner.set_role(organisation, "member")

    assert approve(asked)["error_code"] == "NYXID_OPERATION_AUTHORITY_DRIFT"
    for response in (manage("delete", id=shared.id), manage("create", **new)):
        assert refusal(response) == (403, "NYXID_OPERATION_AUTHORITY_ACCESS_DENIED")
    assert writes() == ["POST /keys"]


def test_what_cannot_be_changed_is_refused_without_asking(manage, tracker, echo, outsider):
    assert refusal(manage("delete", by=outsider, id=echo.id)) == (404, "NYXID_RECORD_NOT_FOUND")
    tracker.update(auto_connected=True)
    assert refusal(manage("delete", id=tracker.id)) == (403, "SERVICE_AUTO_CONNECTED")
    echo.update(api_key_id=None)
    rotation = manage("rotate_credential", id=echo.id, credential="x")
    assert refusal(rotation) == (409, "SERVICE_HAS_NO_CREDENTIAL")
    echo.update(listed_twice={"slug": "other"})
    assert refusal(manage("delete", id=echo.id)) == (409, "SERVICE_IDENTITY_CONFLICT")


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (400, 1008, ("error", "NYXID_MANAGEMENT_REJECTED")),
        (403, 1002, ("denied", "NYXID_MANAGEMENT_FORBIDDEN")),
        (403, 8103, ("denied", "NYXID_OPERATION_AUTHORITY_ACCESS_DENIED")),
        (409, 11500, ("error", "NYXID_CASCADE_CONFIRMATION_REQUIRED")),
        (500, 1007, ("uncertain", "NYXID_CONNECTED_SERVICE_EFFECT_UNVERIFIED")),
    ],
)
def test_nyxids_refusals_are_typed(manage, approve, sandbox, owner, writes, status, code, expected):
    error = {"error": "e", "error_code": code, "message": "Its reason"}
    sandbox.fault(owner, "/notifications/settings", status=status, json=error)

    receipt = approve(manage("enable", "approvals"))

    assert (receipt["status"], receipt["error_code"]) == expected
    assert (receipt["error_message"], receipt["error_message_untrusted"]) == ("Its reason", True)
    assert len(writes()) == 1


def test_a_lost_answer_is_uncertain_and_holds_its_duplicate(
    manage, approve, person, sandbox, owner, tracker, writes
):
    rotation = {"id": tracker.id, "credential": "new-token"}
    sandbox.fault(owner, "/api-keys/external/*", drop=True)

    first = approve(manage("rotate_credential", **rotation))
    again = manage("rotate_credential", **rotation)

    assert outcome(first) == UNCERTAIN
    assert refusal(again) == (409, "DUPLICATE_OF_UNRESOLVED_CALL")
    assert person.act(first, "retry").status_code == 409
    assert len(writes()) == 1
    repeat = manage("rotate_credential", repeat_of=again.json()["details"]["call_id"], **rotation)
    assert outcome(approve(repeat)) == APPLIED


def test_twins_become_one_call_and_another_persons_change_is_no_twin(manage, outsider):
    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda _: manage("disable", "approvals").status_code, range(4))

    assert sorted(statuses) == [202, 409, 409, 409]
    assert manage("disable", "approvals", by=outsider).status_code == 202


def test_a_key_replays_its_call_even_after_the_service_is_gone(manage, approve, tracker, writes):
    first = approve(manage("delete", id=tracker.id, idempotency_key="k"))

    assert manage("delete", id=tracker.id, idempotency_key="k").json() == replay_of(first)
    assert len(writes()) == 1


def test_a_change_that_outlasts_its_token_is_resumed_with_a_new_one(
    api, manage, person, sandbox, owner, tracker, nyxid
):
    token = sandbox.token(owner, ttl=600)
    receipt = manage("rotate_credential", by=api(token), id=tracker.id, credential="new-one").json()
    sandbox.revoke(token)
    person.decide(receipt)
    person.until(receipt, "authorization_required")

    resume = {"call_id": receipt["call_id"], "resume": True, "wait": 30}
    resumed = person.post("/api/tools/management/nyxid_get_call", json=resume)

    assert outcome(resumed) == APPLIED
    nyxid.proxy(tracker)
    assert tracker.requests()[0]["headers"]["authorization"] == "new-one"
