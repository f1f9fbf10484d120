import time
from types import SimpleNamespace

import pytest
from django.core.cache.backends import locmem

from tests.support.client import refusal
from tests.support.contracts import refused_unsent

USERINFO = "/oauth/userinfo"


def test_two_keys_of_one_owner_are_two_callers(api, sandbox, owner, echo):
    one, other = (api(sandbox.key(owner, services=[echo])) for _ in range(2))
    mine, theirs = one.get("/api/me").json(), other.get("/api/me").json()

    assert mine["subject"] == theirs["subject"] == owner.id
    assert mine["caller"] != theirs["caller"]
    assert mine["caller"].removeprefix("key:") not in one.credential
    call_id = one.read(echo).json()["call_id"]
    assert other.tool("get_call", {"call_id": call_id}).status_code == 404


def test_a_keys_owner_is_remembered_for_a_minute(agent, sandbox, owner, monkeypatch):
    before = time.time()
    agent.get("/api/me")
    after = time.time()
    sandbox.revoke(agent.credential)

    monkeypatch.setattr(locmem, "time", SimpleNamespace(time=lambda: before + 59))
    assert agent.get("/api/me").status_code == 200
    assert len(sandbox.nyxid_requests(owner, USERINFO)) == 1

    monkeypatch.setattr(locmem, "time", SimpleNamespace(time=lambda: after + 61))
    assert refusal(agent.get("/api/me")) == (401, "NYXID_UNAUTHORIZED")


def test_a_revoked_key_calls_nothing_even_while_it_is_remembered(agent, sandbox, echo):
    agent.get("/api/me")
    sandbox.revoke(agent.credential)

    assert refused_unsent(agent.read(echo), echo) == (401, "NYXID_UNAUTHORIZED")


def test_an_unknown_key_is_refused(api):
    assert refusal(api("nyx_" + "0" * 64).get("/api/me")) == (401, "NYXID_UNAUTHORIZED")


@pytest.mark.parametrize(
    ("fault", "status"),
    [({"status": 500}, 502), ({"json": {"sub": 7}}, 502), ({"drop": True}, 503)],
)
def test_a_failed_lookup_is_an_outage_and_is_not_remembered(agent, sandbox, owner, fault, status):
    sandbox.fault(owner, USERINFO, times=None, **fault)

    assert refusal(agent.get("/api/me")) == (status, "NYXID_UNAVAILABLE")
    sandbox.clear_faults(owner)
    assert agent.get("/api/me").json()["subject"] == owner.id


@pytest.mark.parametrize(("who", "header"), [("agent", "x-api-key"), ("person", "authorization")])
def test_nyxid_gets_the_callers_own_credential(request, sandbox, owner, tracker, who, header):
    caller = request.getfixturevalue(who)

    caller.typed(tracker, "list_issues")
    caller.write(tracker)

    heard = sandbox.nyxid_requests(owner) + tracker.proxy_requests()
    assert len(tracker.proxy_requests()) == 2
    assert {(each["credential_header"], each["credential"]) for each in heard} == {
        (header, sandbox.fingerprint(caller.credential))
    }


def test_a_credential_that_a_provider_echoes_is_redacted(agent, echo):
    echo.fault(respond={"json": {"saw": agent.credential}})

    assert agent.read(echo).json()["data"] == {"saw": "[redacted]"}
