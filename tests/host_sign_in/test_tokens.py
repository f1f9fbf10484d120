from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core import serializers
from django.utils import timezone

from connected_services.models import AuditEvent
from console.models import FormSubmission
from host_sign_in import limits
from host_sign_in.models import Client, Grant
from tests.hostile import spoiling
from tests.support.client import refusal
from tests.support.host_sign_in import CALLBACK, oauth_error
from tests.support.mcp import message
from tests.support.studio import ok

INVALID_GRANT = (400, "invalid_grant")


@pytest.fixture
def tokens(host, visitor, tracker):
    return host.sign_in(visitor, tracker)


def read(service):
    arguments = {"user_service_id": service.id, "method": "GET", "relative_path": "/issues"}
    return message("tools/call", name="nyxid_invoke_operation", arguments=arguments)


def events(agent):
    rows = AuditEvent.objects.filter(caller=agent.caller, event__startswith="agent_")
    return [row.event.removeprefix("agent_") for row in rows.order_by("id")]


def is_revoked(host, tokens):
    return (host.use(tokens).status_code, oauth_error(host.refresh(tokens))) == (401, INVALID_GRANT)


def test_an_access_token_is_its_agent_and_reaches_only_what_was_ticked(
    host, tokens, agents, tracker, echo
):
    allowed, other = (
        host.use(tokens, body=read(each)).json()["result"] for each in (tracker, echo)
    )

    assert (allowed["isError"], other["isError"]) == (False, True)
    assert (len(tracker.requests()), len(echo.requests())) == (1, 0)
    call_id = allowed["structuredContent"]["call_id"]
    assert AuditEvent.objects.filter(call_id=call_id).first().caller == agents.get().caller
    assert (agents.get().name, events(agents.get())) == ("Editor", ["created", "host_allowed"])


def test_pausing_and_deleting_apply_at_once(host, tokens, agents, person, tracker):
    address = f"/api/agents/{agents.get().pk}"

    ok(person.post(f"{address}:pause"))
    tokens = ok(host.refresh(tokens))
    paused = host.use(tokens, body=read(tracker))
    assert (paused.status_code, paused.json()["error"]["data"]["code"]) == (403, "AGENT_PAUSED")
    ok(person.post(f"{address}:resume"))
    assert host.use(tokens).status_code == 200
    person.delete(address).raise_for_status()

    assert is_revoked(host, tokens)
    assert tracker.requests() == []


def test_an_expired_agent_gets_no_tokens_until_it_is_renewed(host, tokens, agents, person):
    key = agents.get().key
    key.expires_at = timezone.now()
    key.save()

    assert oauth_error(host.refresh(tokens)) == INVALID_GRANT
    ok(person.patch(f"/api/agents/{agents.get().pk}", json={"expires_at": None}))
    assert host.use(ok(host.refresh(tokens))).status_code == 200


def test_no_code_token_or_secret_is_stored(new_host, visitor):
    host = new_host().register(token_endpoint_auth_method="client_secret_post")
    secret, code = host.registration["client_secret"], host.get_code(visitor)
    tokens = ok(host.exchange(code, client_secret=secret))

    rows = [Client.objects.get(pk=host.client_id), Grant.objects.get(client=host.client_id)]
    stored = serializers.serialize("json", [*rows, *FormSubmission.objects.all()])
    held = [secret, code, tokens["access_token"], *tokens["refresh_token"].split(".")]
    assert [each for each in held if each[-32:] in stored] == []


def test_refreshing_rotates_and_lets_a_request_in_flight_finish(host, tokens):
    second = ok(host.refresh(tokens))
    assert (host.use(tokens).status_code, host.use(second).status_code) == (200, 200)

    third = ok(host.refresh(second))

    assert len({each["refresh_token"] for each in (tokens, second, third)}) == 3
    assert [host.use(each).status_code for each in (tokens, second, third)] == [401, 200, 200]


def test_reusing_any_rotated_refresh_token_revokes_only_its_family(host, tokens, visitor, agents):
    elsewhere = host.sign_in(visitor)
    second = ok(host.refresh(tokens))
    third = ok(host.refresh(second))

    assert oauth_error(host.refresh(tokens)) == INVALID_GRANT

    assert (is_revoked(host, second), is_revoked(host, third)) == (True, True)
    assert host.use(elsewhere).status_code == 200
    assert events(agents.get())[-1] == "host_token_reused"


@pytest.mark.past_limit("PARALLEL_REFRESH_WINDOW")
def test_parallel_refreshes_of_an_expired_token_get_one_answer(host, tokens, monkeypatch):
    expiry = timezone.now() + limits.ACCESS_TOKEN_LIFETIME
    monkeypatch.setattr(timezone, "now", lambda: expiry)

    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(lambda _: ok(host.refresh(tokens)), range(4))

    assert [*others, ok(host.refresh(first))] == [first] * 4
    assert host.use(first).status_code == 200
    monkeypatch.setattr(timezone, "now", lambda: expiry + limits.PARALLEL_REFRESH_WINDOW)
    assert oauth_error(host.refresh(tokens)) == INVALID_GRANT
    assert is_revoked(host, first)


def test_reusing_a_code_revokes_what_it_led_to(host, visitor, agents):
    code = host.get_code(visitor)
    tokens = ok(host.refresh(ok(host.exchange(code))))
    # Whoever has only seen the code cannot sign the host out.
    assert oauth_error(host.exchange(code, code_verifier="x" * 43)) == INVALID_GRANT
    assert host.use(tokens).status_code == 200

    assert oauth_error(host.exchange(code)) == INVALID_GRANT

    assert is_revoked(host, tokens)
    assert events(agents.get())[-1] == "host_code_reused"


def test_a_race_spends_a_code_or_a_refresh_token_once(stack, new_host, visit, owner):
    host, visitor = new_host(stack.url).register(), visit(owner, url=stack.url)
    code, tokens = host.get_code(visitor), host.sign_in(visitor)
    assert host.use(tokens).status_code == 200

    for spend in (lambda _: host.exchange(code), lambda _: host.refresh(tokens)):
        with ThreadPoolExecutor(6) as threads:
            winner, *losers = sorted(threads.map(spend, range(6)), key=lambda r: r.status_code)

        assert set(map(oauth_error, losers)) == {INVALID_GRANT}
        assert is_revoked(host, ok(winner))


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code": "unknown"}, "invalid_grant"),
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": "http://127.0.0.1:1/callback"}, "invalid_grant"),
        ({"redirect_uri": [CALLBACK, CALLBACK]}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
    ],
)
def test_a_wrong_exchange_gets_nothing_and_leaves_the_code(host, visitor, change, error):
    code = host.get_code(visitor)

    assert oauth_error(host.exchange(code, **change)) == (400, error)
    assert host.exchange(code).headers["Cache-Control"] == "no-store"
    assert Grant.objects.live().get(client=host.client_id).issued_at


def test_another_client_can_neither_use_nor_revoke_them(host, new_host, visitor, tokens):
    other = new_host().register()
    other.verifier = host.verifier

    assert oauth_error(other.exchange(host.get_code(visitor))) == INVALID_GRANT
    assert oauth_error(other.refresh(tokens)) == INVALID_GRANT
    assert oauth_error(other.post_form("revoke", token=tokens["access_token"])) == INVALID_GRANT
    assert host.refresh(tokens).status_code == 200


def test_a_token_works_only_at_its_resource(host, tokens, visitor, site, api):
    narrow = host.sign_in(visitor, resource=f"{site}/mcp/operations?service=tracker")
    paths = ("/mcp", "/mcp/", "/mcp/operations", "/mcp/calls")

    assert [host.use(tokens, path).status_code for path in paths] == [200] * 4
    assert [host.use(narrow, path).status_code for path in paths] == [401, 401, 200, 401]
    assert oauth_error(host.refresh(narrow, resource=f"{site}/mcp")) == (400, "invalid_target")
    assert host.use(ok(host.refresh(narrow))).status_code == 401
    assert refusal(api(tokens["access_token"]).get("/api/me")) == (401, "ACCESS_TOKEN_INVALID")
    assert host.use({"access_token": tokens["refresh_token"]}).status_code == 401


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_both(host, tokens, site, kind):
    for token in (tokens[kind], tokens[kind], "unknown"):
        assert host.post_form("revoke", token=token).status_code == 200

    assert is_revoked(host, tokens)
    assert host.use(tokens).headers["WWW-Authenticate"] == (
        'Bearer error="invalid_token", '
        f'resource_metadata="{site}/.well-known/oauth-protected-resource/mcp", scope="mcp"'
    )


@pytest.mark.past_limit(
    "AUTHORIZATION_CODE_LIFETIME", "ACCESS_TOKEN_LIFETIME", "REFRESH_TOKEN_LIFETIME"
)
def test_each_expires(host, visitor, tokens, monkeypatch):
    code, start = host.get_code(visitor), timezone.now()

    def after(time):
        monkeypatch.setattr(timezone, "now", lambda: start + time)

    after(limits.AUTHORIZATION_CODE_LIFETIME)
    assert oauth_error(host.exchange(code)) == INVALID_GRANT
    assert host.use(tokens).status_code == 200
    after(limits.ACCESS_TOKEN_LIFETIME)
    assert host.use(tokens).status_code == 401
    fresh = ok(host.refresh(tokens))
    assert (host.use(tokens).status_code, host.use(fresh).status_code) == (401, 200)
    after(limits.REFRESH_TOKEN_LIFETIME)
    fresh = ok(host.refresh(fresh))
    after(2 * limits.REFRESH_TOKEN_LIFETIME)
    assert is_revoked(host, fresh)


@pytest.mark.past_limit("HOSTS_PER_AGENT")
def test_one_host_too_many_signs_out_the_idlest(host, visitor, tokens):
    idlest, *others = (host.sign_in(visitor) for _ in range(limits.HOSTS_PER_AGENT - 1))
    tokens = ok(host.refresh(tokens))

    newest = host.sign_in(visitor)

    assert is_revoked(host, idlest)
    assert {host.use(each).status_code for each in (tokens, *others, newest)} == {200}


def test_no_text_breaks_an_endpoint(stack, new_host, visit, owner):
    host, visitor = new_host(stack.url).register(), visit(owner, url=stack.url)
    code, tokens, statuses = host.get_code(visitor), host.sign_in(visitor), set()
    texts = [each.encode(errors="surrogatepass") for each in [*spoiling.TEXTS[:11], '"\\', "a://["]]

    for text in (each.decode(errors="replace") for each in texts):
        for name in ("client_id", "client_secret", "grant_type", "resource", "scope"):
            statuses.add(host.refresh(tokens, **{name: text}).status_code)
        for name in ("code", "code_verifier", "redirect_uri"):
            statuses.add(host.exchange(code, **{name: text}).status_code)
        statuses.add(host.refresh({"refresh_token": text}, auth=(text, text)).status_code)
        statuses.add(host.post_form("revoke", token=text, token_type_hint=text).status_code)
        for name in ("response_type", "redirect_uri", "state", "code_challenge", "resource"):
            statuses.add(visitor.get(host.consent_page(**{name: text[:2000]})).status_code)
    statuses.add(visitor.get(host.consent_page(client_id="a\0b")).status_code)
    statuses.add(host.post("/oauth/token", json={"code": code}).status_code)

    assert statuses == {200, 400, 401}
