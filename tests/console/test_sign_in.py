import json
import time
from base64 import urlsafe_b64encode
from datetime import timedelta
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection

from approvals.models import Contact
from connected_services import vault
from connected_services.models import SignIn, VaultEntry
from tests.support.factories import ContactFactory
from tests.support.sandbox import RATE_LIMITED
from tests.support.stack import free_port


def vault_name(user):
    return f"sign-in:{SignIn.objects.get(subject=user.id).pk}:tokens"


def signs_in(visitor, sandbox, owner, access_token=None, **changes):
    """Whether a sign-in succeeds when these claims of its ID token are changed."""
    address = visitor.begin_sign_in()
    claims = {"aud": sandbox.client_id, "nonce": httpx.URL(address).params["nonce"]} | changes
    granted = {"access_token": access_token or sandbox.token(owner), "refresh_token": "r"}
    granted["id_token"] = sandbox.token(owner, claims=claims)
    sandbox.fault(owner, "/oauth/token", status=200, json=granted)
    visitor.get(sandbox.consent(address, owner))
    return visitor.is_signed_in


def test_sign_in_asks_for_a_code_with_pkce_and_the_proxy_scope(visit, site):
    asked = dict(parse_qsl(urlsplit(visit().begin_sign_in()).query))

    assert asked["redirect_uri"] == f"{site}/auth/callback"
    assert (asked["scope"], asked["code_challenge_method"]) == (
        "openid profile email proxy",
        "S256",
    )
    assert "code_verifier" not in asked


def test_a_signed_in_person_is_known_by_their_subject(visit, owner):
    me = visit(owner).get("/api/me").json()

    assert (me["subject"], me["caller"], me["is_person"]) == (owner.id, "browser", True)
    user = User.objects.get(username=owner.id)
    assert (user.has_usable_password(), user.is_staff, user.is_superuser) == (False, False, False)


@pytest.mark.parametrize("is_verified", [True, False])
def test_each_sign_in_updates_the_contact_with_a_verified_address_only(visit, sandbox, is_verified):
    user = sandbox.user("New name", email_verified=is_verified)
    ContactFactory(subject=user.id, name="Old name", email="old@example.test")

    visit(user)

    contact = Contact.objects.get(pk=user.id)
    assert (contact.name, contact.email) == ("New name", user.email if is_verified else "")


@pytest.mark.parametrize(
    "wanted",
    ["https://example.test/", "//example.test", "/\\example.test", "javascript:1", "/a\nb"],
)
def test_sign_in_never_leads_off_the_site(visit, sandbox, owner, wanted):
    visitor = visit()

    assert visitor.sign_in(sandbox, owner, destination=wanted).headers["Location"] == "/admin/"
    assert visitor.get("/admin/login/", params={"next": wanted}).headers["Location"] == "/admin/"


def test_declining_at_nyxid_is_explained_and_keeps_the_destination(visit, owner):
    visitor = visit()
    refusal = {"account": owner.id, "decision": "deny"}
    answer = httpx.post(visitor.begin_sign_in("/admin/x"), data=refusal, trust_env=False)

    page = visitor.get(answer.headers["Location"])

    assert page.status_code == 403
    assert "You declined at NyxID" in page.text
    assert "next=%2Fadmin%2Fx" in page.text
    assert not visitor.is_signed_in


def test_a_callback_works_once_and_only_in_the_browser_that_began(visit, sandbox, owner):
    visitor, other = visit(), visit()
    callback = sandbox.consent(visitor.begin_sign_in(), owner)

    assert "began in another browser" in other.get(callback).text
    assert not other.is_signed_in
    assert visitor.get(callback).is_redirect
    assert visitor.get(callback).status_code == 400
    assert len(sandbox.nyxid_requests(owner, "/oauth/token")) == 1


@pytest.mark.past_limit("SIGN_IN_ATTEMPTS")
def test_a_sign_in_begun_in_one_tab_survives_those_of_other_tabs(visit, sandbox, owner):
    visitor = visit()
    dropped, oldest, *_ = (visitor.begin_sign_in(f"/admin/{tab}") for tab in range(11))

    assert visitor.get(sandbox.consent(dropped, owner)).status_code == 400
    assert visitor.get(sandbox.consent(oldest, owner)).headers["Location"] == "/admin/1"


@pytest.mark.past_limit("ID_TOKEN_SKEW")
@pytest.mark.parametrize(("seconds_ago", "is_accepted"), [(60, True), (180, False)])
def test_an_id_token_may_only_just_have_expired(visit, sandbox, owner, seconds_ago, is_accepted):
    assert signs_in(visit(), sandbox, owner, exp=int(time.time()) - seconds_ago) == is_accepted


@pytest.mark.past_limit("SIGN_IN_ATTEMPT_LIFETIME")
def test_a_sign_in_that_took_too_long_is_refused(visit, sandbox, owner, monkeypatch):
    visitor = visit()
    callback = sandbox.consent(visitor.begin_sign_in(), owner)
    monkeypatch.setattr("console.limits.SIGN_IN_ATTEMPT_LIFETIME", timedelta())

    assert "is over an hour old" in visitor.get(callback).text
    assert sandbox.nyxid_requests(owner, "/oauth/token") == []


def test_an_unreachable_nyxid_is_explained(visit, settings):
    settings.NYXID_URL = f"http://127.0.0.1:{free_port()}"

    page = visit().get("/auth/start")

    assert page.status_code == 503
    assert "NyxID could not be reached" in page.text


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 500, "text": "Broken"},
        {"status": 200, "text": "<html>"},
        {"status": 200, "json": {"access_token": "x", "token_type": "Bearer", "id_token": "y"}},
        {"status": 200, "json": {"access_token": "x", "token_type": "Bearer"}},
        {"drop": True},
    ],
)
def test_a_failed_code_exchange_is_explained(visit, sandbox, owner, fault):
    visitor = visit()
    sandbox.fault(owner, "/oauth/token", **fault)

    page = visitor.sign_in(sandbox, owner)

    assert page.status_code in (502, 503)
    assert "Try again shortly" in page.text
    assert not visitor.is_signed_in


@pytest.mark.parametrize("route", ["/oauth/token", "/oauth/userinfo"])
def test_sign_in_waits_out_the_rate_limit(visit, sandbox, owner, route, short_backoff):
    sandbox.fault(owner, route, times=3, status=429, json=RATE_LIMITED)

    assert visit(owner).is_signed_in
    assert len(sandbox.nyxid_requests(owner, route)) == 4


@pytest.mark.parametrize("name", ["nonce", "aud", "azp", "iss"])
def test_an_id_token_for_another_attempt_app_or_issuer_is_refused(visit, sandbox, owner, name):
    assert signs_in(visit(), sandbox, owner)
    assert not signs_in(visit(), sandbox, owner, **{name: "https://other.test"})


def test_an_id_token_with_several_audiences_must_be_issued_to_this_app(visit, sandbox, owner):
    both = [sandbox.client_id, "another-app"]

    assert signs_in(visit(), sandbox, owner, aud=[sandbox.client_id])
    assert signs_in(visit(), sandbox, owner, aud=both, azp=sandbox.client_id)
    assert not signs_in(visit(), sandbox, owner, aud=both)


def test_an_id_token_must_have_been_issued_by_now(visit, sandbox, owner):
    assert signs_in(visit(), sandbox, owner, iat=int(time.time()) + 60)
    assert not signs_in(visit(), sandbox, owner, iat=int(time.time()) + 600)
    assert not signs_in(visit(), sandbox, owner, iat=None)


def test_an_id_token_must_match_its_access_token(visit, sandbox, owner):
    token = sandbox.token(owner)
    at_hash = urlsafe_b64encode(sha256(token.encode()).digest()[:16]).decode().rstrip("=")

    assert signs_in(visit(), sandbox, owner, token, at_hash=at_hash)
    assert not signs_in(visit(), sandbox, owner, sandbox.token(owner, ttl=800), at_hash=at_hash)


def test_a_wrong_client_secret_points_to_the_operator(visit, sandbox, owner, settings):
    settings.NYXID_CLIENT_SECRET = "wrong"

    assert "ask an operator" in visit().sign_in(sandbox, owner).text


def test_without_a_client_the_page_says_what_to_set_and_the_api_works(visit, person, settings):
    settings.NYXID_CLIENT_ID = settings.NYXID_CLIENT_SECRET = ""

    for path in ("/admin/", "/auth/start"):
        page = visit().get(path, follow_redirects=True).text
        assert "<code>NYXID_CLIENT_ID</code> and <code>NYXID_CLIENT_SECRET</code>" in page
    assert person.get("/api/me").status_code == 200


def test_there_are_no_password_or_user_pages(visit, owner, settings):
    settings.OPERATORS = {owner.id}
    operator, stranger = visit(owner), visit()

    for path in ("password_change/", "auth/user/", "auth/group/", "autocomplete/"):
        assert operator.get(f"/admin/{path}").status_code == 404
    assert 'type="password"' not in stranger.read_page("/admin/login/")


def test_tokens_are_nowhere_in_the_database_in_plain(visit, owner):
    visitor = visit(owner)
    session = Session.objects.get(pk=visitor.cookies["sessionid"]).get_decoded()
    secrets = json.loads(vault.get(vault_name(owner)))

    everything = [str(session)]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            everything += map(str, cursor.execute(f'SELECT * FROM "{table}"').fetchall())

    assert len(secrets) == 2
    assert [row for row in everything for secret in secrets if secret[-40:] in row] == []


def test_signing_out_drops_the_tokens_and_needs_a_post(visit, owner):
    visitor = visit(owner)
    name = vault_name(owner)

    assert visitor.get("/admin/logout/").status_code == 405
    assert visitor.is_signed_in
    assert "You are signed out" in visitor.submit("/admin/logout/").text
    assert not visitor.is_signed_in
    assert not VaultEntry.objects.filter(name=name).exists()


def test_signing_in_again_replaces_the_tokens(visit, sandbox, owner):
    visitor = visit(owner, services=[])
    earlier = vault_name(owner)

    visitor.sign_in(sandbox, owner)

    assert vault.get(earlier) is None
    assert vault.get(vault_name(owner))
