"""The gateway's own sign-in code, against an app that the test registers."""

import httpx
import pytest
from django.test import RequestFactory

from connected_services.callers import tokens
from connected_services.nyxid import oauth
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import DISCOVERY
from connected_services.nyxid.inventory import read_inventory
from connected_services.sign_in import oidc
from console.sign_in import attempts
from foundation.refusals import Refusal
from tests.contract.account import SITE, ask, refusal

RETURN_TO = f"{SITE}/auth/callback"


@pytest.fixture(scope="module")
def app(module_account):
    return module_account.register_app(oidc.SCOPE, RETURN_TO)


@pytest.fixture(autouse=True)
def _sign_in_as_the_app(app, settings):
    settings.PUBLIC_URL = SITE
    settings.NYXID_CLIENT_ID, settings.NYXID_CLIENT_SECRET = app.id, app.secret


def browser_request(session, query=None):
    request = RequestFactory().get("/", query)
    request.session = session
    return request


def complete(request):
    return attempts.complete(request, attempts.find(request))


@pytest.fixture
def callback(account):
    """The request with which a browser returns from NyxID."""

    def make(decision="allow", **changes):
        session = {}
        address = httpx.URL(attempts.begin(browser_request(session), "/admin/"))
        query = account.consent(address.copy_merge_params(changes), decision)
        return browser_request(session, query)

    return make


def test_discovery_offers_what_sign_in_uses():
    offered = DISCOVERY.read()

    assert "S256" in offered["code_challenge_methods_supported"]
    assert "client_secret_post" in offered["token_endpoint_auth_methods_supported"]
    assert {"openid", "profile", "email"} <= set(offered["scopes_supported"])


def test_a_code_gives_the_person_and_a_token_for_the_inventory(account, callback, service):
    identity, granted = complete(callback())

    assert identity.subject == tokens.identify_token(granted.access).subject == account.subject
    assert not granted.access.lacks_proxy_scope
    listings = read_inventory(granted.access).listings
    assert service.id in [each.instance.user_service_id for each in listings]


@pytest.mark.later("name the app in its tokens")
def test_an_apps_token_is_not_taken_for_the_person(app, callback):
    caller = tokens.identify_token(complete(callback())[1].access)

    assert (caller.agent, caller.is_person) == (f"client:{app.id}", False)


def test_declining_returns_access_denied_with_the_state(callback):
    request = callback("deny")

    assert (request.GET["error"], attempts.find(request).destination) == (
        "access_denied",
        "/admin/",
    )


def test_an_app_is_refused_a_scope_that_it_was_not_registered_with(account, token):
    narrow = account.register_app("openid profile email", RETURN_TO)
    address = httpx.URL(attempts.begin(browser_request({}), "/")).copy_set_param(
        "client_id", narrow.id
    )

    answer = ask("GET", address.raw_path.decode(), token, headers={"accept": "application/json"})

    assert refusal(answer) == (400, 3002)


def test_a_wrong_verifier_is_final(callback):
    with pytest.raises(oidc.Rejected, match="invalid_grant"):
        complete(callback(code_challenge="A" * 43))


def test_a_wrong_secret_is_final(callback, settings):
    settings.NYXID_CLIENT_SECRET = "wrong"

    with pytest.raises(oidc.Rejected, match="invalid_client"):
        complete(callback())


def test_a_refresh_rotates_the_token_and_a_lost_answer_can_be_asked_for_again(account, callback):
    _, first = complete(callback())

    lost, second = oidc.refresh(first), oidc.refresh(first)

    assert first.refresh not in (lost.refresh, second.refresh)
    access = oidc.refresh(second).access
    assert (tokens.identify_token(access).subject, access.lacks_proxy_scope) == (
        account.subject,
        False,
    )


def test_a_refresh_token_is_no_access_token(callback):
    refresh = Credential(complete(callback())[1].refresh)

    assert refusal(ask("GET", "/oauth/userinfo", refresh)) == (401, 1001)
    with pytest.raises(Refusal, match="not an access token"):
        tokens.identify_token(refresh)


def test_a_replayed_code_ends_the_sign_in(app, callback):
    request = callback()
    code = {"code": request.GET["code"], "redirect_uri": RETURN_TO}
    _, granted = complete(request)

    replay = oauth.request_token("authorization_code", app.id, app.secret, **code)

    assert (replay.status, replay.json["error"]) == (400, "invalid_request")
    with pytest.raises(oidc.Rejected, match="invalid_client"):
        oidc.refresh(granted)


def test_deleting_the_app_ends_its_sign_ins(account, callback, settings):
    app = account.register_app(oidc.SCOPE, RETURN_TO)
    settings.NYXID_CLIENT_ID, settings.NYXID_CLIENT_SECRET = app.id, app.secret
    _, granted = complete(callback())

    account.manage("DELETE", f"/developer/oauth-clients/{app.id}")

    with pytest.raises(oidc.Rejected, match="invalid_client"):
        oidc.refresh(granted)


def test_a_malformed_refresh_token_is_final(token):
    with pytest.raises(oidc.Rejected, match="invalid_client"):
        oidc.refresh(oidc.Tokens(token, "malformed"))
