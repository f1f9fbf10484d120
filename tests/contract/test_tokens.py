"""Who holds a credential."""

import pytest

from connected_services.callers import tokens
from connected_services.nyxid import identity, versions
from connected_services.nyxid.credentials import Credential
from tests.contract.account import ask, refusal


def test_it_tells_its_version():
    assert versions.read() is not None


def test_an_access_token_verifies_with_the_published_keys(account, token):
    caller = tokens.identify_token(token)

    assert (caller.subject, caller.agent, caller.is_person) == (
        account.manage("GET", "/users/me")["id"],
        "first-party",
        True,
    )
    assert not token.lacks_proxy_scope


def test_a_key_and_a_token_name_the_same_account(account, token):
    key = account.key().credential

    assert identity.read_account(key) == identity.read_account(token)
    assert identity.read_account(key).subject == account.subject


@pytest.mark.parametrize("route", ["/oauth/userinfo", "/api/v1/keys", "/api/v1/proxy/s/any/x"])
def test_a_missing_or_false_credential_is_a_401(token, route):
    signed, _, signature = token.secret.rpartition(".")
    false = [None, Credential("nyx_" + "0" * 64), Credential(f"{signed}.{signature[::-1]}")]

    # An older NyxID turns every key away from /keys before it looks at it.
    tried = [each for each in false if not (each and each.is_key and route.endswith("keys"))]
    assert {refusal(ask("GET", route, each)) for each in tried} == {(401, 1001)}


def test_only_a_delegation_token_is_refreshed_as_one(token):
    assert refusal(ask("POST", "/api/v1/delegation/refresh", token)) == (403, 1002)
