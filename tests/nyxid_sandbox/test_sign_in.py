import httpx
import jwt
import pytest

# The example pair from RFC 7636.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
BINDING_SCOPE = "openid urn:nyxid:scope:broker_binding proxy"


class App:
    """An OAuth client of the sandbox."""

    def __init__(self, sandbox, wire):
        self.sandbox, self.wire = sandbox, wire
        self.callback = f"{sandbox.url}/health"
        sandbox.allow_redirect(self.callback)

    def authorize_url(self, **changes):
        params = {
            "response_type": "code",
            "client_id": self.sandbox.client_id,
            "redirect_uri": self.callback,
            "scope": "openid profile email proxy",
            "state": "the state",
            "nonce": "the nonce",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(f"{self.sandbox.url}/oauth/authorize", params=params | changes))

    def consent(self, user, services=(), **changes):
        return httpx.URL(self.sandbox.consent(self.authorize_url(**changes), user, services)).params

    def exchange(self, code, **changes):
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self.callback,
            "client_id": self.sandbox.client_id,
            "client_secret": self.sandbox.client_secret,
            "code_verifier": VERIFIER,
        }
        return self.wire.post("/oauth/token", data=form | changes)

    def sign_in(self, user, services=(), **changes):
        return self.exchange(self.consent(user, services, **changes)["code"]).json()

    def bind(self, user, services=(), scope=BINDING_SCOPE):
        broker = {"client_id": self.sandbox.broker_client_id}
        code = self.consent(user, services, scope=scope, **broker)["code"]
        return self.exchange(code, **broker).json()

    def refresh(self, tokens):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.wire.post("/oauth/token", data=form)

    def trade(self, binding_id, **changes):
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": binding_id,
            "subject_token_type": "urn:nyxid:params:oauth:token-type:binding-id",
            "client_id": self.sandbox.broker_client_id,
            "client_secret": self.sandbox.client_secret,
        }
        return self.wire.post("/oauth/token", data=form | changes)


@pytest.fixture
def app(sandbox, wire):
    return App(sandbox, wire)


def claims(token):
    return jwt.decode(token, options={"verify_signature": False})


def test_a_person_picks_an_account_and_ticks_services(sandbox, browser, app, owner, tracker):
    sandbox.service(owner, "echo", label="<b>Bold</b>")
    with browser.new_page() as page:
        page.goto(app.authorize_url(login_hint=owner.id))
        page.get_by_role("button", name=owner.email).click()
        page.get_by_text("<b>Bold</b>").wait_for()
        assert page.locator("input:checked").count() == 0
        page.get_by_label(tracker.slug).check()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url("**/health?*")
        returned = httpx.URL(page.url).params

    assert returned["state"] == "the state"
    tokens = app.exchange(returned["code"]).json()
    assert claims(tokens["access_token"])["allowed_service_ids"] == [tracker.id]


def test_signing_in_grants_no_services(app, wire, owner, echo):
    tokens = app.sign_in(owner)

    identity = claims(tokens["id_token"])
    assert (identity["sub"], identity["nonce"]) == (owner.id, "the nonce")
    assert identity["aud"] == claims(tokens["access_token"])["client_id"] == "aevatar-connect"
    assert wire.proxy(tokens["access_token"], echo, "/x").json()["error_code"] == 9000
    assert wire.call(tokens["id_token"], "/oauth/userinfo").status_code == 401


def test_an_app_can_ask_for_a_service(sandbox, app, owner, echo):
    tokens = app.sign_in(owner, resource=f"{sandbox.url}/api/v1/proxy/s/{echo.slug}")

    assert claims(tokens["access_token"])["allowed_service_ids"] == [echo.id]


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"scope": "openid admin"}, "invalid_scope"),
        ({"resource": "https://other.example.test"}, "invalid_target"),
    ],
)
def test_a_bad_request_goes_back_to_the_app(app, owner, changes, error):
    returned = app.consent(owner, **changes)

    assert (returned["error"], returned["state"]) == (error, "the state")
    assert "code" not in returned


def test_a_person_can_say_no(app, wire, owner):
    response = wire.post(app.authorize_url(), data={"account": owner.id, "decision": "deny"})

    assert httpx.URL(response.headers["location"]).params["error"] == "access_denied"


@pytest.mark.parametrize("field", ["client_id", "redirect_uri"])
def test_an_unregistered_app_is_never_redirected_to(app, wire, field):
    response = wire.get(app.authorize_url(**{field: "https://other.example.test/<b>"}))

    assert response.status_code == 400
    assert "<b>" not in response.text


@pytest.mark.parametrize(
    ("changes", "status", "error"),
    [
        ({"client_secret": "wrong"}, 401, "invalid_client"),
        ({"code_verifier": "wrong"}, 400, "invalid_grant"),
        ({"redirect_uri": "https://other.example.test"}, 400, "invalid_grant"),
        ({"grant_type": "password"}, 400, "unsupported_grant_type"),
    ],
)
def test_a_bad_exchange_is_refused(app, owner, changes, status, error):
    response = app.exchange(app.consent(owner)["code"], **changes)

    assert (response.status_code, response.json()["error"]) == (status, error)


def test_replaying_a_code_revokes_the_refresh_tokens(app, owner):
    code = app.consent(owner)["code"]
    tokens = app.exchange(code).json()

    assert app.exchange(code).status_code == 400
    assert app.refresh(tokens).json()["error"] == "invalid_client"


def test_a_rotated_token_is_tolerated_and_then_ends_the_session(sandbox, app, wire, owner, echo):
    first = app.sign_in(owner, [echo])
    owner.set_access_token_ttl(60)
    second = app.refresh(first).json()

    assert (second["id_token"], second["scope"], second["expires_in"]) == (None, None, 60)
    assert wire.proxy(second["access_token"], echo, "/x").status_code == 200
    assert app.refresh(first).status_code == 200
    owner.set_refresh_tolerance(0)
    assert [app.refresh(tokens).status_code for tokens in (first, second)] == [401, 401]
    assert len(sandbox.nyxid_requests(owner, "/oauth/token")) == 5


def test_revoking_sessions_ends_refresh_but_not_the_next_sign_in(app, owner):
    tokens = app.sign_in(owner)
    owner.revoke_sessions()

    assert app.refresh(tokens).status_code == 401
    assert app.refresh(app.sign_in(owner)).status_code == 200


def test_a_binding_gives_short_tokens_for_the_consented_services(app, wire, owner, tracker, echo):
    bound = app.bind(owner, [tracker])

    token = app.trade(bound["binding_id"]).json()["access_token"]

    assert (bound["refresh_token"], owner.bindings()) == (None, [bound["binding_id"]])
    assert claims(token)["exp"] - claims(token)["iat"] == 300
    assert wire.proxy(token, tracker, "/issues").status_code == 200
    assert wire.proxy(token, echo, "/x").json()["error_code"] == 9000
    for changes, error in [
        ({"scope": "email"}, "invalid_scope"),
        ({"client_secret": ""}, "invalid_client"),
        ({"client_id": app.sandbox.client_id}, "invalid_grant"),
    ]:
        assert app.trade(bound["binding_id"], **changes).json()["error"] == error
    owner.revoke_bindings()
    assert app.trade(bound["binding_id"]).json()["error"] == "invalid_grant"


def test_unbinding_answers_204_even_when_it_does_nothing(sandbox, app, wire, owner):
    binding = app.bind(owner)["binding_id"]
    route, client = f"/oauth/bindings/{binding}", (sandbox.broker_client_id, sandbox.client_secret)
    sandbox.fault(owner, "/oauth/bindings/*", status=503)
    sandbox.fault(owner, "/oauth/token", status=503)

    assert wire.delete(route, auth=client).status_code == app.trade(binding).status_code == 503
    assert (wire.delete(route).status_code, owner.bindings()) == (204, [binding])
    assert (wire.delete(route, auth=client).status_code, owner.bindings()) == (204, [])
    assert app.trade(binding).json()["error"] == "invalid_grant"


@pytest.mark.parametrize("scope", ["openid", "openid offline_access"])
def test_every_sign_in_to_a_broker_client_makes_a_binding(app, owner, scope):
    tokens = app.bind(owner, scope=scope)

    assert owner.bindings() == [tokens["binding_id"]]
    assert bool(tokens["refresh_token"]) == ("offline_access" in scope)


def test_only_a_broker_client_may_ask_for_a_binding(app, owner):
    assert app.consent(owner, scope=BINDING_SCOPE)["error"] == "invalid_scope"


def test_an_app_needs_known_scopes_and_is_deleted_only_by_its_owner(sandbox, nyxid, nyxid_as):
    route = "/developer/oauth-clients"
    wanted = {"name": "App", "redirect_uris": ["https://app.test"], "client_type": "confidential"}
    made = nyxid.ok("POST", route, **wanted)

    unknown = nyxid.post(route, json=wanted | {"allowed_scopes": ["admin"]})
    by_stranger = nyxid_as(sandbox.token(sandbox.user())).delete(f"{route}/{made['id']}")

    assert made["allowed_scopes"] == "openid profile email"
    assert (unknown.json()["error_code"], by_stranger.json()["error_code"]) == (1008, 1003)
    assert nyxid.delete(f"{route}/{made['id']}").is_success
