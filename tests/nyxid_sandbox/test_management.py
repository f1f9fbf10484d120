import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import jwt
import pytest

from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.proxy.desk import Desk, HeldCall, Requester
from tests.support.waiting import wait_until

WRITES = [
    ("POST", "/keys"),
    ("PUT", "/keys/x"),
    ("DELETE", "/keys/x"),
    ("PUT", "/user-services/x"),
    ("DELETE", "/user-services/x"),
    ("POST", "/api-keys"),
    ("POST", "/api-keys/scope-plan"),
    ("POST", "/api-keys/x/rotate"),
    ("DELETE", "/api-keys/x"),
    ("PUT", "/api-keys/external/x"),
    ("POST", "/approvals/requests/x/decide"),
    ("DELETE", "/approvals/grants/x"),
    ("PUT", "/approvals/service-configs/x"),
    ("DELETE", "/approvals/service-configs/x"),
    ("PUT", "/notifications/settings"),
]


def error(response):
    return response.status_code, response.json()["error_code"]


def test_only_a_persons_token_may_write(wire, sandbox, owner):
    tokens = ("delegation", "relay", "service_account")
    refused = {
        sandbox.key(owner): (403, 1002),
        sandbox.key(owner, scheduled=True): (403, 9009),
        **{sandbox.token(owner, kind, scope="account:read"): (403, 1002) for kind in tokens},
    }
    for credential, expected in refused.items():
        answers = {error(wire.call(credential, f"/api/v1{p}", m, json={})) for m, p in WRITES}
        assert answers == {expected}


def test_only_the_owner_or_an_admin_may_change_a_service(nyxid, sandbox, owner, tracker):
    shared = sandbox.service(sandbox.organisation({owner: "member"}))
    foreign = sandbox.service(sandbox.user())
    tracker.update(auto_connected=True)

    for service, expected in [
        (shared, (403, 8103)),
        (foreign, (404, 1003)),
        (tracker, (403, 1002)),
    ]:
        for path in (f"/keys/{service.id}", f"/user-services/{service.id}"):
            assert error(nyxid.put(path, json={"is_active": False})) == expected
            assert error(nyxid.delete(path)) == expected


def test_a_bad_body_changes_nothing(nyxid, tracker):
    path = f"/keys/{tracker.id}"
    before = nyxid.ok("GET", path)

    for bad in ({"delegation_token_scope": "all"}, {"endpoint_url": "x"}, {"credential": ""}):
        assert error(nyxid.put(path, json={"label": "New", **bad})) == (400, 1008)
    assert nyxid.put(path, json={"is_active": "no"}).status_code == 422
    assert nyxid.put(path, json={"label": "x" * 2**20}).status_code == 413
    unknown = {"label": "New", "service_slug": "no-such-service", "credential": "x"}
    assert error(nyxid.post("/keys", json=unknown)) == (404, 1003)

    assert nyxid.ok("GET", "/keys")["keys"] == [before]


def test_a_custom_service_is_called_with_its_latest_credential(nyxid, owner, start_api):
    api = start_api()
    custom = {"endpoint_url": api.url, "auth_method": "header", "auth_key_name": "X-Token"}
    row = nyxid.ok("POST", "/keys", label="Mine", slug="mine", credential="first", **custom)
    (service,) = owner.services()

    nyxid.proxy(service)
    nyxid.ok("PUT", f"/api-keys/external/{row['api_key_id']}", credential="second")
    nyxid.get("/proxy/s/mine")

    assert [each["headers"]["X-Token"] for each in api.seen] == ["first", "second"]
    assert "second" not in nyxid.get("/keys").text + nyxid.get("/api-keys/external").text


def test_route_fields_are_kept_and_obeyed(nyxid, wire, echo, key):
    path = f"/user-services/{echo.id}"
    nyxid.ok("PUT", path, inject_delegation_token=True, delegation_token_scope="proxy:*")
    route = nyxid.ok("PUT", path, forward_access_token=True)

    wire.proxy(key, echo, "/x")
    wire.get(f"/api/v1/proxy/s/{echo.slug}", headers={"X-API-Key": key})

    assert route in nyxid.ok("GET", "/user-services")["services"]
    as_bearer, as_key = (each["headers"] for each in echo.requests())
    assert (as_bearer["authorization"], "authorization" in as_key) == (f"Bearer {key}", False)
    claims = jwt.decode(as_key["x-nyxid-delegation-token"], options={"verify_signature": False})
    assert (claims["scope"], claims["act"]) == ("proxy:*", {"sub": echo.slug})

    assert nyxid.delete(path).status_code == 204
    assert echo.id not in nyxid.get("/user-services").text
    assert error(wire.proxy(key, echo, "/x")) == (404, 1003)


def test_a_planned_key_reaches_only_its_services_until_it_is_revoked(
    nyxid, nyxid_as, tracker, echo
):
    plan = nyxid.ok("POST", "/api-keys/scope-plan", selected_service_ids=[tracker.id])
    order = {
        "name": "Schedule",
        "scopes": "proxy",
        "allowed_service_ids": plan["allowed_service_ids"],
        "scope_plan_digest": plan["normalized_grant_digest"],
    }
    made = nyxid.ok("POST", "/api-keys", **order)
    agent = nyxid_as(made["full_key"])

    assert agent.proxy(tracker).status_code == 200
    assert error(agent.proxy(echo)) == (403, 9000)
    assert made["full_key"] not in nyxid.get("/api-keys").text
    nyxid.ok("DELETE", f"/api-keys/{made['id']}")
    assert error(agent.proxy(tracker)) == (401, 1001)
    tracker.update(node_id="node-1")
    assert error(nyxid.post("/api-keys", json=order)) == (409, 9007)


def test_by_default_a_key_can_call_nothing_for_90_days(nyxid, nyxid_as, sandbox, tracker):
    made = nyxid.ok("POST", "/api-keys", name="Bare")
    foreign = {"name": "Bad", "allowed_service_ids": [sandbox.service(sandbox.user()).id]}

    assert (made["allow_all_services"], made["allowed_service_ids"]) == (False, [])
    assert (datetime.fromisoformat(made["expires_at"]) - datetime.now(UTC)).days == 89
    assert error(nyxid_as(made["full_key"]).proxy(tracker)) == (403, 1002)
    assert error(nyxid.post("/api-keys", json=foreign)) == (400, 1008)


def test_a_key_expires(nyxid, nyxid_as, tracker):
    expiry = datetime.now(UTC) + timedelta(seconds=2)
    order = {"scopes": "proxy", "allow_all_services": True, "expires_at": expiry.isoformat()}
    agent = nyxid_as(nyxid.ok("POST", "/api-keys", name="Brief", **order)["full_key"])

    wait_until(lambda: agent.proxy(tracker).status_code == 401)

    assert datetime.now(UTC) >= expiry


def test_a_grant_covers_its_own_requester_until_it_is_revoked(nyxid, nyxid_as, hold, key, tracker):
    agent = nyxid_as(key)
    nyxid.ok("PUT", f"/approvals/service-configs/{tracker.id}", approval_mode="grant")
    request_id, response = hold(agent, tracker)
    path = f"/approvals/requests/{request_id}"
    assert agent.ok("GET", f"{path}/status")["status"] == "pending"
    assert error(agent.get(path)) == (403, 1002)

    decisions = [
        nyxid.post(f"{path}/decide", json={"approved": True}, headers={"Idempotency-Key": name})
        for name in ("first", "first", "second")
    ]

    assert [each.status_code for each in decisions] == [200, 200, 409]
    assert (response.result().status_code, agent.proxy(tracker).status_code) == (200, 200)
    other_id, other = hold(nyxid, tracker)
    nyxid.ok("POST", f"/approvals/requests/{other_id}/decide", approved=False)
    assert (error(other.result()), other.result().json()["request_id"]) == ((403, 7001), other_id)
    (grant,) = nyxid.ok("GET", "/approvals/grants")["grants"]
    nyxid.ok("DELETE", f"/approvals/grants/{grant['id']}")
    hold(agent, tracker)
    assert len(tracker.requests()) == 2


def test_a_setting_can_deny_until_it_is_removed(nyxid, tracker):
    path = f"/approvals/service-configs/{tracker.catalog_id}"
    nyxid.ok("PUT", path, default_effect="deny")
    assert error(nyxid.proxy(tracker)) == (403, 1002)

    nyxid.ok("DELETE", path)

    assert nyxid.proxy(tracker).status_code == 200


def test_an_unanswered_request_expires_and_cannot_be_decided():
    desk = Desk({"approval_required": True, "approval_timeout_secs": 0})
    names = dict.fromkeys(("service_id", "service_name", "service_slug", "method", "path"), "x")
    call = HeldCall(requester=Requester("api_key", "k", None), **names)

    # In a thread of its own, because Playwright may have left a loop running in this one.
    with ThreadPoolExecutor() as pool, pytest.raises(NyxIdError, match=r"Approval failed.*expired"):
        pool.submit(asyncio.run, desk.pass_or_hold(call, "")).result()
    with pytest.raises(NyxIdError, match=r"Forbidden.*expired"):
        desk.decide(call, True, None, None)


def test_another_sites_form_cannot_use_the_console(wire, owner):
    form = {"account": owner.id, "confirm": "yes"}
    link = "/keys?action=add-service&slug=api-slack"

    response = wire.post(link, data=form, headers={"Origin": "https://other.example.test"})

    assert (response.status_code, owner.services()) == (403, [])
