"""Minting and revoking Agent Keys, as schedules and bots need them."""

from uuid import uuid4

import pytest

from connected_services.nyxid import agent_keys
from tests.contract.account import (
    NAME,
    ask,
    in_an_hour,
    proxy,
    refusal,
    restricted_to,
)


@pytest.fixture
def mint(account, token):
    def mint(scope):
        minted = agent_keys.mint(token, NAME, scope, in_an_hour())
        account.callback(agent_keys.revoke, token, minted.id)
        return minted

    return mint


def test_a_key_reaches_only_its_own_services(account, mint, service, echo):
    other = account.connect(f"{echo.url}/other")
    key = mint(restricted_to(service))

    answer = proxy(key.credential, service, "/x")

    assert (answer.status, answer.headers["x-nyxid-agent-id"]) == (200, key.id)
    assert refusal(proxy(key.credential, other)) == (403, 9000)
    assert echo.only_request.target == "/base/x"


@pytest.mark.later("plan a key's scope")
def test_a_key_is_minted_from_a_plan(token, mint, service):
    key = mint(agent_keys.plan(token, [service.id]))

    assert proxy(key.credential, service).status == 200


def test_a_key_for_no_services_reaches_none(token, mint, service):
    key = mint(agent_keys.plan(token, []))

    assert refusal(proxy(key.credential, service)) == (403, 9000)


def test_a_key_without_the_proxy_scope_is_told_so(account, service):
    answer = proxy(account.key(service, scopes="read").credential, service)

    assert refusal(answer) == (403, 1002)
    assert "scope for proxy access" in answer.json["message"]


def test_a_key_is_not_forwarded_even_where_a_token_is(account, token, service, echo):
    key = account.key(service).credential
    forwarding = {"forward_access_token": True, "auth_method": "none"}
    account.manage("PUT", f"/keys/{service.id}", forwarding)

    proxy(token, service)
    proxy(key, service)

    by_token, by_key = (str(request.headers) for request in echo.received)
    assert (token.secret in by_token, key.secret in by_key) == (True, False)


def test_a_key_cannot_mint_another(account):
    answer = ask("POST", "/api/v1/api-keys", account.key().credential, json={"name": NAME})

    assert refusal(answer) == (403, 1002)


@pytest.mark.parametrize("is_restricted", [True, False])
def test_a_keys_id_is_found_from_its_listed_prefix(account, token, is_restricted):
    key = account.key(allow_all_services=not is_restricted, allow_all_nodes=not is_restricted)

    (found,) = (each for each in agent_keys.active_keys(token) if each.could_be(key.credential))

    assert (found.id, found.name, found.service_count) == (
        key.id,
        NAME,
        0 if is_restricted else None,
    )


def test_a_revoked_key_stops_at_once_and_can_be_revoked_again(token, mint, service, echo):
    key = mint(restricted_to(service))

    for key_id in (key.id, key.id, str(uuid4())):
        agent_keys.revoke(token, key_id)

    assert (refusal(proxy(key.credential, service)), echo.received) == ((401, 1001), [])
    assert key.id not in [each.id for each in agent_keys.active_keys(token)]
