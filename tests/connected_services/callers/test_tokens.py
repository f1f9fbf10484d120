import base64
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from connected_services import limits
from connected_services.callers import tokens
from tests.support.client import refusal
from tests.support.contracts import refused_unsent
from tests.support.sandbox import Sandbox

UNAUTHORIZED = (401, "NYXID_UNAUTHORIZED")
JWKS = "/.well-known/jwks.json"


@pytest.fixture
def no_keys_yet(monkeypatch):
    monkeypatch.setattr(tokens, "_issuers", {})


def me(api, credential):
    return api(credential).get("/api/me")


def signed_again(token, key, algorithm, **headers):
    claims = jwt.decode(token, options={"verify_signature": False})
    headers = {"kid": jwt.get_unverified_header(token)["kid"], **headers}
    return jwt.encode(claims, key, algorithm, headers=headers)


@pytest.mark.parametrize(
    "flaw",
    [
        {"kind": "refresh"},
        {"ttl": -5},
        {"claims": {"iss": "https://other.example.test"}},
        {"claims": {"aud": "https://other.example.test"}},
        {"claims": {"token_type": None}},
        {"claims": {"exp": None}},
        {"claims": {"exp": "99999999999"}},
        {"claims": {"exp": 10**15}},
        {"claims": {"sub": " "}},
        {"claims": {"delegated": True}},
        {"claims": {"act": {"sub": "app"}}},
        {"claims": {"client_id": ["app"]}},
        {"kind": "relay", "claims": {"relay_api_key_id": None}},
    ],
    ids=str,
)
def test_a_flawed_token_is_refused(api, sandbox, owner, echo, flaw):
    response = api(sandbox.token(owner, **flaw)).read(echo)

    assert refused_unsent(response, echo) == UNAUTHORIZED
    assert response.headers["WWW-Authenticate"] == "Bearer"
    assert sandbox.nyxid_requests(owner) == []


def test_only_nyxids_own_rs256_signature_counts(api, sandbox, owner):
    token = sandbox.token(owner)
    other_key = rsa.generate_private_key(65537, 2048)

    assert me(api, token).json()["subject"] == owner.id
    for key, algorithm in [(None, "none"), ("k" * 32, "HS256"), (other_key, "RS256")]:
        assert refusal(me(api, signed_again(token, key, algorithm))) == UNAUTHORIZED


@pytest.mark.past_limit("CREDENTIAL_CHARS")
@pytest.mark.parametrize(
    "header",
    [
        "",
        "Bearer",
        "Basic YTpi",
        "Bearer a b",
        "Bearer not.a.token",
        "Bearer " + "a" * (limits.CREDENTIAL_CHARS + 1),
        "Bearer " + base64.urlsafe_b64encode(b"[" * 9000).decode() + ".e30.AA",
    ],
    ids=lambda header: header[:20],
)
def test_a_malformed_authorization_header_is_refused(api, header):
    assert refusal(api().get("/api/me", headers={"Authorization": header})) == UNAUTHORIZED


def test_no_credential_is_told_apart_from_a_bad_one(api):
    assert refusal(me(api, None)) == (401, "NYXID_ACCESS_TOKEN_MISSING")


def test_a_bad_token_is_not_rescued_by_another_login(api, sandbox, owner, echo):
    caller = api(sandbox.token(owner, ttl=-5))
    caller.headers["X-API-Key"] = sandbox.key(owner, services=[echo])

    assert refused_unsent(caller.read(echo), echo) == UNAUTHORIZED


def test_a_revoked_token_is_refused_by_nyxid_before_the_proxy(api, sandbox, owner, echo):
    token = sandbox.token(owner)
    sandbox.revoke(token)

    assert refused_unsent(api(token).read(echo), echo) == UNAUTHORIZED


@pytest.mark.past_limit("SIGNING_KEY_MEMORY", "SIGNING_KEY_REFETCH")
def test_signing_keys_are_remembered_and_follow_a_rotation(api, settings, tmp_path, monkeypatch):
    with Sandbox.start(tmp_path) as nyxid:
        settings.NYXID_URL = nyxid.url
        user = nyxid.user()
        old = nyxid.token(user)
        assert [me(api, old).status_code for _ in range(3)] == [200] * 3
        assert len(nyxid.nyxid_requests(None, JWKS)) == 1

        nyxid.rotate_signing_key()
        monkeypatch.setattr(limits, "SIGNING_KEY_REFETCH", 0)
        assert [me(api, token).status_code for token in (nyxid.token(user), old)] == [200, 200]

        nyxid.rotate_signing_key(retire_others=True)
        monkeypatch.setattr(limits, "SIGNING_KEY_MEMORY", 0)
        assert refusal(me(api, old)) == UNAUTHORIZED


def test_unknown_key_ids_do_not_each_cost_a_fetch(api, sandbox, owner, monkeypatch):
    monkeypatch.setattr(limits, "SIGNING_KEY_REFETCH", 600)
    token = sandbox.token(owner)
    me(api, token)
    fetches = len(sandbox.nyxid_requests(None, JWKS))

    for key_id in "abc":
        assert refusal(me(api, signed_again(token, None, "none", kid=key_id))) == UNAUTHORIZED
    assert len(sandbox.nyxid_requests(None, JWKS)) == fetches


def test_odd_signing_keys_do_not_spoil_the_good_one(api, sandbox, owner, no_keys_yet):
    curve = ec.generate_private_key(ec.SECP256R1()).public_key()
    odd = [
        7,
        {"kty": "RSA", "kid": "short", "n": "", "e": "AQAB"},
        {"kty": "RSA", "kid": [], "n": 5},
        jwt.algorithms.ECAlgorithm.to_jwk(curve, as_dict=True) | {"kid": "curve"},
    ]
    good = httpx.get(sandbox.url + JWKS, trust_env=False).json()["keys"]
    sandbox.fault(None, JWKS, json={"keys": odd + good})
    token = sandbox.token(owner)

    assert me(api, token).status_code == 200
    forged = signed_again(token, rsa.generate_private_key(65537, 2048), "RS256", kid="curve")
    assert refusal(me(api, forged)) == UNAUTHORIZED


@pytest.mark.parametrize("fault", [{"status": 500}, {"json": {"keys": 5}}, {"text": "<html>"}])
def test_unusable_signing_keys_are_nyxids_fault(api, sandbox, owner, no_keys_yet, fault):
    sandbox.fault(None, JWKS, **fault)

    assert refusal(me(api, sandbox.token(owner))) == (502, "NYXID_UNAVAILABLE")


def test_a_token_from_a_clock_that_is_ahead_is_accepted(api, sandbox, owner):
    token = sandbox.token(owner, claims={"iat": int(time.time()) + 60})

    assert me(api, token).status_code == 200


@pytest.mark.parametrize(
    ("kind", "is_person"), [("access", True), ("relay", False), ("delegation", False)]
)
def test_only_a_trusted_clients_access_token_is_a_person(
    api, sandbox, owner, settings, kind, is_person
):
    settings.TRUSTED_CLIENTS = {"console"}

    assert me(api, sandbox.token(owner, kind, client_id="console")).json()["is_person"] is is_person
    assert me(api, sandbox.token(owner, kind, client_id="other")).json()["is_person"] is False


def test_a_caller_outlasts_its_token_and_differs_by_client(api, sandbox, owner):
    first, second, other = (
        me(api, sandbox.token(owner, client_id=client)).json()["caller"] for client in "aab"
    )

    assert first == second != other


def expiring_delegation(sandbox, owner, **options):
    return sandbox.token(owner, "delegation", client_id="app", ttl=60, **options)


def test_an_expiring_delegation_token_is_refreshed_before_use(api, sandbox, owner):
    token = expiring_delegation(sandbox, owner)

    api(token).tool("service_inventory")

    refresh, listing = sandbox.nyxid_requests(owner)
    assert refresh["path"].endswith("/delegation/refresh")
    assert refresh["credential"] == sandbox.fingerprint(token) != listing["credential"]


def test_a_delegation_token_that_cannot_be_refreshed_is_not_used(api, sandbox, owner, echo):
    token = expiring_delegation(sandbox, owner, scope="proxy:* account:read")

    response = api(token).read(echo)

    assert refused_unsent(response, echo) == (403, "NYXID_CHAT_DELEGATION_REFRESH_FAILED")
    assert sandbox.nyxid_requests(owner, "/keys") == []


@pytest.mark.parametrize("token", ["junk", "nyx_" + "0" * 64, None])
def test_a_refresh_that_gives_no_delegation_token_fails(api, sandbox, owner, token):
    sandbox.fault(owner, "/delegation/refresh", json={"access_token": token})

    response = api(expiring_delegation(sandbox, owner)).tool("service_inventory")

    assert refusal(response) == (502, "NYXID_CHAT_DELEGATION_REFRESH_FAILED")
