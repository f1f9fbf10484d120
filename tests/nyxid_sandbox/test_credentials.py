import jwt
import pytest

ROUTES = ("/api/v1/keys", "/api/v1/mcp/config", "/api/v1/users/me", "/oauth/userinfo")
REFRESH = "/api/v1/delegation/refresh"


@pytest.mark.parametrize(
    ("kind", "scope", "statuses"),
    [
        ("access", None, [200, 200, 200, 200]),
        ("key", None, [200, 200, 403, 200]),
        ("delegation", None, [403, 403, 403, 403]),
        ("delegation", "proxy:* account:read", [200, 403, 200, 403]),
        ("relay", None, [403, 403, 403, 200]),
        ("service_account", None, [403, 200, 403, 200]),
    ],
)
def test_each_kind_reaches_its_own_routes(sandbox, wire, owner, echo, kind, scope, statuses):
    credential = sandbox.key(owner) if kind == "key" else sandbox.token(owner, kind, scope=scope)

    assert [wire.call(credential, route).status_code for route in ROUTES] == statuses
    assert wire.proxy(credential, echo, "/x").status_code == 200


def test_a_refusal_names_the_kind(wire, key):
    refusal = wire.call(key, "/api/v1/users/me").json()

    assert refusal["error_code"] == 1002
    assert refusal["message"] == "Forbidden: API keys cannot access this endpoint"
    assert refusal["details"]["credential_type"] == "api_key"


def test_the_proxy_needs_its_scope(sandbox, wire, owner, echo):
    refusal = wire.proxy(sandbox.key(owner, scopes="read"), echo, "/x").json()

    assert refusal["details"]["reason"] == "insufficient_scope"


def test_a_scheduled_key_is_refused_without_a_grant(sandbox, wire, owner, echo):
    key = sandbox.key(owner, [echo], scheduled=True)

    assert {wire.call(key, route).json()["error_code"] for route in ROUTES} == {9009}
    assert wire.proxy(key, echo, "/x").json()["error_code"] == 9008


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"ttl": -5}, 2001),
        ({"kind": "refresh"}, 1001),
        ({"claims": {"iss": "https://other.example.test"}}, 1001),
        ({"claims": {"delegated": True}}, 1001),
        ({"claims": {"act": {"sub": "app"}}}, 1001),
    ],
)
def test_a_bad_token_is_unauthorised(sandbox, wire, owner, options, code):
    response = wire.call(sandbox.token(owner, **options), "/oauth/userinfo")

    assert (response.status_code, response.json()["error_code"]) == (401, code)


def test_authorization_wins_over_the_key_header(wire, key):
    assert wire.get("/oauth/userinfo", headers={"X-API-Key": key}).status_code == 200
    assert wire.call("wrong", "/oauth/userinfo", headers={"X-API-Key": key}).status_code == 401


def test_a_revoked_key_is_unauthorised(sandbox, wire, key):
    sandbox.revoke(key)

    assert wire.call(key, "/api/v1/keys").status_code == 401


def test_an_organisation_key_belongs_to_the_organisation(sandbox, wire, owner):
    organisation = sandbox.organisation({owner: "admin"})

    profile = wire.call(sandbox.key(organisation), "/oauth/userinfo").json()

    assert profile["sub"] == organisation.id
    assert profile["email"] == f"org-{organisation.id}@nyxid.local"
    assert profile["email_verified"] is False


def test_tokens_verify_against_the_published_keys_across_a_rotation(sandbox, wire, owner):
    before = sandbox.token(owner)
    sandbox.rotate_signing_key()
    after = sandbox.token(owner)

    jwks_uri = wire.get("/.well-known/openid-configuration").json()["jwks_uri"]
    keys = jwt.PyJWKSet.from_dict(wire.get(jwks_uri).json())
    key_ids = {token: jwt.get_unverified_header(token)["kid"] for token in (before, after)}
    assert key_ids[before] != key_ids[after]
    for token, key_id in key_ids.items():
        claims = jwt.decode(token, keys[key_id], audience=sandbox.url, issuer=sandbox.url)
        assert claims["sub"] == owner.id


def test_a_refreshed_delegation_token_keeps_its_restriction(sandbox, wire, owner, echo, tracker):
    token = sandbox.token(owner, "delegation", client_id="app", services=[echo])

    fresh = wire.call(token, REFRESH, "POST").json()

    assert fresh["expires_in"] == 300
    assert wire.proxy(fresh["access_token"], echo, "/x").status_code == 200
    assert wire.proxy(fresh["access_token"], tracker, "/issues").json()["error_code"] == 9000


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"kind": "access"}, 1002),
        ({"kind": "delegation"}, 1002),
        ({"kind": "delegation", "client_id": "app", "ttl": -5}, 2001),
        ({"kind": "delegation", "client_id": "app", "scope": "account:read"}, 3002),
    ],
)
def test_delegation_refresh_refusals(sandbox, wire, owner, options, code):
    assert wire.call(sandbox.token(owner, **options), REFRESH, "POST").json()["error_code"] == code


def test_delegation_refresh_needs_consent(sandbox, wire, owner):
    token = sandbox.token(owner, "delegation", client_id="app")
    owner.revoke_consents()

    assert wire.call(token, REFRESH, "POST").status_code == 403
