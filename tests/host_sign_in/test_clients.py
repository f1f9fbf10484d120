import json
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from host_sign_in import limits
from host_sign_in.models import Client
from tests.hostile import spoiling
from tests.support.host_sign_in import CALLBACK, oauth_error
from tests.support.studio import ok


def test_metadata_names_the_endpoints_and_any_page_may_call_them(host, site):
    response = host.get("/.well-known/oauth-authorization-server")
    preflight = host.options(response.json()["token_endpoint"])

    assert response.json()["issuer"] == site
    assert response.json()["code_challenge_methods_supported"] == ["S256"]
    assert {each.headers["Access-Control-Allow-Origin"] for each in (response, preflight)} == {"*"}
    assert (preflight.status_code, host.get("/oauth/token").status_code) == (204, 405)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_client_with_a_secret_needs_it_and_pkce_too(new_host, visitor, method):
    host = new_host().register(token_endpoint_auth_method=method)
    code = host.get_code(visitor)

    def proof(secret):
        return {"client_secret": secret} if "post" in method else {"auth": (host.client_id, secret)}

    right = proof(host.registration["client_secret"])
    for wrong in ({}, proof("wrong")):
        assert oauth_error(host.exchange(code, **wrong)) == (401, "invalid_client")
    assert oauth_error(host.exchange(code, code_verifier=None, **right)) == (400, "invalid_request")
    assert host.use(ok(host.exchange(code, **right))).status_code == 200


@pytest.mark.past_limit("CLIENT_URL_CHARS", "REDIRECT_URIS")
def test_unsafe_redirect_uris_are_refused(new_host):
    unsafe = [
        "http://editor.example/callback",
        "http://127.0.0.1.editor.example/",
        "http://127.0.0.1:80@editor.example/",
        "https://trusted.example@editor.example/",
        "https://editor.example\\@trusted.example/",
        "https://%65ditor.example/",
        "https://еditor.example/",  # noqa: RUF001
        "https:/editor.example",
        "https://editor.example:99999/",
        "https://editor.example/#part",
        "https://editor.example/\n",
        "https://editor.example/".ljust(limits.CLIENT_URL_CHARS + 1, "a"),
        "javascript://%0aalert(1)",
        "JavaScript://%0aalert(1)",
        "data:/text/html,x",
        "file:///tmp/x",
        "/callback",
        7,
    ]
    too_many = [CALLBACK] * (limits.REDIRECT_URIS + 1)
    host = new_host()

    for uris in [*([CALLBACK, each] for each in unsafe), too_many, [], None, CALLBACK]:
        refused = host.try_to_register(redirect_uris=uris)
        assert oauth_error(refused) == (400, "invalid_redirect_uri"), uris


@pytest.mark.past_limit("CLIENT_METADATA_BYTES")
def test_unusable_metadata_is_refused(new_host):
    host = new_host()
    refused = [
        host.try_to_register(grant_types=["client_credentials"]),
        host.try_to_register(response_types=["token"]),
        host.try_to_register(token_endpoint_auth_method="private_key_jwt"),
        host.try_to_register(logo_uri="x" * limits.CLIENT_METADATA_BYTES),
        *(host.post("/oauth/register", content=each) for each in (b"[]", b"\xff", b"[" * 8000)),
    ]

    assert set(map(oauth_error, refused)) == {(400, "invalid_client_metadata")}


def test_no_value_breaks_registration(new_host):
    host, fields = new_host(), ("client_name", "grant_types", "token_endpoint_auth_method")
    bodies = [
        {"redirect_uris": [CALLBACK], field: value}
        for field in (*fields, "redirect_uris")
        for value in spoiling.TEXTS + spoiling.SHAPES
    ]

    answers = (host.post("/oauth/register", content=json.dumps(body)) for body in bodies)

    assert {each.status_code for each in answers} == {201, 400}


@pytest.mark.past_limit("REGISTRATIONS_PER_MINUTE")
def test_registration_is_rate_limited(new_host, monkeypatch):
    host, a_minute_ago = new_host(), timezone.now() - timedelta(minutes=1)
    monkeypatch.setattr(limits, "REGISTRATIONS_PER_MINUTE", 3)

    for _ in range(2):
        Client.objects.exclude(registered_at=None).update(registered_at=a_minute_ago)
        answers = [host.try_to_register() for _ in range(4)]

        assert [each.status_code for each in answers] == [201, 201, 201, 429]
        assert answers[-1].headers["Retry-After"] == "60"


@pytest.mark.past_limit("UNUSED_CLIENT_LIFETIME", "ENDED_GRANT_RETENTION")
def test_the_sweep_drops_unused_clients(new_host, visitor, monkeypatch):
    unused, signed_out, signed_in = hosts = [new_host().register() for _ in range(3)]
    signed_out.post_form("revoke", token=signed_out.sign_in(visitor)["access_token"])
    signed_in.sign_in(visitor)
    start = timezone.now()

    def kept_after(time):
        monkeypatch.setattr(timezone, "now", lambda: start + time)
        for sweep in settings.SWEEPS:
            if sweep.startswith("host_sign_in."):
                import_string(sweep)()
        return [each for each in hosts if Client.objects.filter(pk=each.client_id).exists()]

    assert kept_after(limits.UNUSED_CLIENT_LIFETIME / 2) == hosts
    assert kept_after(limits.UNUSED_CLIENT_LIFETIME) == [signed_out, signed_in]
    assert oauth_error(unused.exchange("code"))[1] == "invalid_client"
    assert kept_after(limits.ENDED_GRANT_RETENTION) == [signed_in]
    assert kept_after(limits.ENDED_GRANT_RETENTION + limits.REFRESH_TOKEN_LIFETIME) == []


def test_plain_http_serves_only_loopback(host, visitor, settings):
    code = host.get_code(visitor)
    settings.ALLOWED_HOSTS = ["gateway.example"]
    host.headers["Host"] = "gateway.example"

    assert oauth_error(host.exchange(code)) == (400, "insecure_transport")
