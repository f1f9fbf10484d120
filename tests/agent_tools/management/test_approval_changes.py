import pytest

from tests.support.client import outcome, refusal

APPLIED = ("success", "applied")


@pytest.fixture
def requester(nyxid_as, sandbox, owner, tracker):
    return nyxid_as(sandbox.key(owner, services=[tracker]))


def explanation(person, response):
    approval = person.get(f"/api/approvals/{response.json()['approval_request_id']}").json()
    return " ".join(approval["request"]["explanation"])


@pytest.mark.parametrize(("action", "status"), [("approve", 200), ("reject", 403), ("deny", 403)])
def test_a_held_call_is_decided_once_a_person_agrees(
    manage, approve, person, hold, requester, tracker, action, status
):
    approve(manage("enable", "approvals"))
    request_id, response = hold(requester, tracker)
    (listed,) = manage("list", "approvals", status="pending").json()["requests"]

    asked = manage(action, "approvals", id=listed["id"])

    assert "GET /issues" in explanation(person, asked)
    assert manage("show", "approvals", id=request_id).json()["request"]["status"] == "pending"
    assert outcome(approve(asked)) == APPLIED
    assert response.result().status_code == status
    assert len(tracker.requests()) == (status == 200)
    assert refusal(manage(action, "approvals", id=request_id)) == (409, "NYXID_APPROVAL_CLOSED")


def test_a_request_decided_elsewhere_meanwhile_is_a_conflict(
    manage, approve, nyxid, hold, requester, tracker
):
    nyxid.ok("PUT", "/notifications/settings", approval_required=True)
    request_id, _ = hold(requester, tracker)
    asked = manage("approve", "approvals", id=request_id)
    nyxid.ok("POST", f"/approvals/requests/{request_id}/decide", approved=False)

    receipt = approve(asked)

    assert (receipt["effect"], receipt["error_code"]) == (
        "not_applied",
        "NYXID_MANAGEMENT_CONFLICT",
    )


def test_a_grant_is_configured_given_and_revoked(manage, approve, person, hold, requester, tracker):
    config = {"require_approval": True, "approval_mode": "grant"}
    approve(manage("set_config", "approvals", id=tracker.id, **config))
    asked = manage("approve", "approvals", id=hold(requester, tracker)[0])
    assert "later calls" in explanation(person, asked)
    approve(asked)
    (grant,) = manage("grants", "approvals").json()["grants"]

    assert outcome(approve(manage("revoke_grant", "approvals", id=grant["id"]))) == APPLIED

    assert manage("grants", "approvals").json()["grants"] == []
    again = manage("revoke_grant", "approvals", id=grant["id"])
    assert refusal(again) == (404, "NYXID_RECORD_NOT_FOUND")


def test_a_setting_names_the_accounts_that_share_it(
    manage, approve, person, sandbox, owner, tracker
):
    sandbox.service(owner, label="Second", catalog_slug=tracker.catalog_slug)
    asked = manage("set_config", "approvals", id=tracker.id, require_approval=True)
    assert "“Second” is the same service" in explanation(person, asked)
    approve(asked)
    (config,) = manage("configs", "approvals").json()["configs"]

    approve(manage("set_config", "approvals", id=config["service_id"], require_approval=False))

    assert manage("configs", "approvals").json()["configs"][0]["approval_required"] is False


def test_disabling_lets_calls_through(manage, approve, nyxid, requester, tracker):
    nyxid.ok("PUT", "/notifications/settings", approval_required=True)

    assert outcome(approve(manage("disable", "approvals"))) == APPLIED

    assert requester.proxy(tracker).status_code == 200
