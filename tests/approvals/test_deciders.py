"""Who is asked, and who may answer."""

import re

import pytest

from approvals.errors import NobodyToAsk
from connected_services.models import AuditEvent
from tests.support.client import Api, outcome, refusal
from tests.support.factories import ApproverFactory, ContactFactory
from tests.support.stack import Stack
from tests.support.submitting import submit

PERSON_REQUIRED = (403, "PERSON_REQUIRED")
NOBODY = (403, "APPROVAL_NO_APPROVER")


def delete(caller, service):
    return caller.invoke(service, method="DELETE", relative_path="/things/1")


def attempts(caller, asked, rule):
    path = f"/api/policy-rules/{rule['id']}"
    return [
        caller.decide(asked),
        caller.post("/api/policy-rules", json={"decision": "allow", "position": 1}),
        caller.patch(path, json={"decision": "allow"}),
        caller.delete(path),
    ]


def test_no_agent_or_app_decides_or_changes_a_rule(api, sandbox, owner, agent, person, asked):
    rule = person.add_rule("deny", methods=["PUT"])
    tokens = [
        sandbox.token(owner, client_id="another-app"),
        *(sandbox.token(owner, kind) for kind in ("delegation", "relay", "service_account")),
    ]

    for caller in (agent, *map(api, tokens)):
        assert set(map(refusal, attempts(caller, asked, rule))) == {PERSON_REQUIRED}
        assert refusal(caller.get("/api/approvals")) == PERSON_REQUIRED
    assert agent.call(asked) == asked


def test_an_agents_attempts_to_decide_are_audited(owner, agent, person, asked):
    attempts(agent, asked, person.add_rule("deny", methods=["PUT"]))

    refused = AuditEvent.objects.filter(owner=owner.id, code="PERSON_REQUIRED").order_by("id")
    assert [event.target for event in refused] == [
        "approval-decide",
        "rule-list",
        "rule-detail",
        "rule-detail",
    ]


def test_a_trusted_clients_access_token_decides(api, sandbox, owner, asked, settings):
    settings.TRUSTED_CLIENTS = {"console"}
    delegated = api(sandbox.token(owner, "delegation", client_id="console"))

    assert refusal(delegated.decide(asked)) == PERSON_REQUIRED
    assert api(sandbox.token(owner, client_id="console")).decide(asked).status_code == 200


def test_by_default_a_first_party_token_does_not_approve_its_own_call(
    sandbox, owner, echo, tmp_path
):
    stack = Stack(tmp_path, sandbox.url)
    del stack.env["AEVATAR_TRUSTED_CLIENTS"]

    with stack, Api(sandbox.token(owner), stack.url) as holder:
        asked = delete(holder, echo).json()
        refused = holder.decide(asked)

        assert refusal(refused) == PERSON_REQUIRED
        assert asked["approval_url"] in refused.json()["next_action"]
        assert holder.get("/api/me").json()["is_person"] is False
        assert holder.call(asked)["status"] == "approval_required"
    assert echo.proxy_requests() == []


@pytest.mark.parametrize("trusted", [set(), {"console"}])
def test_a_token_that_is_not_trusted_is_told_the_page_and_the_setting(
    person, asked, settings, trusted
):
    rule = person.add_rule("deny", methods=["PUT"])
    settings.TRUSTED_CLIENTS = trusted

    refused = [
        *attempts(person, asked, rule),
        person.act(asked, "resolve", effect="applied"),
        person.get("/api/approvals"),
        person.post("/api/profiles", json={}),
    ]

    assert set(map(refusal, refused)) == {PERSON_REQUIRED}
    advice = [each.json()["next_action"] for each in refused]
    assert all("AEVATAR_TRUSTED_CLIENTS" in each for each in advice)
    assert [re.search(r"/admin/\S*", each)[0] for each in advice] == [
        f"/admin/approvals/approval/{asked['approval_request_id']}/change/",
        *["/admin/approvals/rule/"] * 3,
        f"/admin/connected_services/call/{asked['call_id']}/change/",
        "/admin/approvals/approval/",
        "/admin/connected_services/operationprofile/",
    ]


def test_an_app_that_is_named_first_party_is_not_trusted(api, sandbox, owner, asked):
    app = api(sandbox.token(owner, client_id="first-party"))

    assert refusal(app.decide(asked)) == PERSON_REQUIRED


@pytest.mark.parametrize("how", ["revoked", "deactivated"])
def test_a_trusted_token_that_nyxid_no_longer_accepts_decides_nothing(
    sandbox, owner, agent, person, echo, how
):
    asked, rule = delete(agent, echo).json(), person.add_rule("deny", methods=["PUT"])
    sandbox.revoke(person.credential) if how == "revoked" else owner.deactivate()

    refused = [
        *attempts(person, asked, rule),
        person.post("/api/approvals/decide", json={"ids": [asked["approval_request_id"]]}),
        person.act(asked, "resolve", effect="applied"),
        person.post("/api/profiles", json={"name": "Any"}),
    ]

    assert set(map(refusal, refused)) == {(401, "NYXID_UNAUTHORIZED")}
    assert person.call(asked)["status"] == "approval_required"
    assert echo.proxy_requests() == []


def test_a_trusted_token_waits_for_nyxid_and_is_checked_once_a_request(
    sandbox, owner, agent, person, echo
):
    ids = [
        agent.invoke(echo, method="DELETE", relative_path=f"/{n}").json()["approval_request_id"]
        for n in range(2)
    ]
    decision = {"ids": ids, "approved": False}
    sandbox.fault(owner, "/oauth/userinfo", status=500)

    assert refusal(person.post("/api/approvals/decide", json=decision))[1] == "NYXID_UNAVAILABLE"
    before = len(sandbox.nyxid_requests(owner, "/oauth/userinfo"))
    decided = person.post("/api/approvals/decide", json=decision).json()["approvals"]

    assert [each["status"] for each in decided] == ["denied"] * 2
    assert len(sandbox.nyxid_requests(owner, "/oauth/userinfo")) == before + 1


def test_a_stranger_neither_sees_nor_decides(outsider, operator, asked):
    for stranger in (outsider, operator):
        assert stranger.get("/api/approvals").json()["approvals"] == []
        assert stranger.get(f"/api/approvals/{asked['approval_request_id']}").status_code == 404
        assert refusal(stranger.decide(asked)) == (404, "NOT_FOUND")


@pytest.fixture
def machine(api, sandbox, organisation, shared):
    """A caller whose owner is not a person."""
    return api(sandbox.key(organisation, services=[shared]))


def test_a_service_account_needs_a_named_approver(api, sandbox, owner, person, echo):
    account = api(sandbox.token(owner, "service_account"))
    with pytest.raises(NobodyToAsk):
        submit(account, echo, "DELETE")

    ApproverFactory(account=account.get("/api/me").json()["subject"], person=owner.id)
    asked = submit(account, echo, "DELETE")
    person.decide(asked, approved=False)

    assert outcome(account.call(asked)) == ("denied", "not_applied")


def test_with_nobody_to_ask_the_call_is_refused_at_once(machine, shared):
    assert refusal(delete(machine, shared)) == NOBODY
    assert shared.proxy_requests() == []


def test_a_named_approver_decides_and_the_callers_credential_is_used(
    api, sandbox, machine, shared, person
):
    approver = sandbox.user("Approver")
    ApproverFactory(account=machine.get("/api/me").json()["subject"], person=approver.id)
    asked = delete(machine, shared).json()

    assert person.decide(asked).status_code == 404
    assert api(sandbox.token(approver)).decide(asked).status_code == 200
    assert outcome(machine.until(asked)) == ("success", "applied")
    assert shared.proxy_requests()[0]["credential"] == sandbox.fingerprint(machine.credential)


def test_nobody_can_be_named_to_answer_for_a_person(api, sandbox, owner, asked):
    named = sandbox.user("Named")
    ApproverFactory(account=owner.id, person=named.id)

    assert api(sandbox.token(named)).decide(asked).status_code == 404
    assert api(sandbox.token(named)).get(f"/api/calls/{asked['call_id']}").status_code == 404


def test_an_owner_with_no_verified_address_is_asked_once_known_to_be_a_person(api, sandbox):
    user = sandbox.user(email_verified=False)
    echo = sandbox.service(user, "echo")
    agent = api(sandbox.key(user, services=[echo]))
    assert refusal(delete(agent, echo)) == NOBODY

    api(sandbox.token(user)).add_rule("ask")

    assert delete(agent, echo).json()["status"] == "approval_required"


def test_a_known_person_is_asked_even_if_their_address_cannot_be_looked_up(
    sandbox, owner, person, echo
):
    ContactFactory(subject=owner.id, email="")
    sandbox.fault(owner, "/oauth/userinfo", times=None, status=500)

    assert delete(person, echo).json()["status"] == "approval_required"
