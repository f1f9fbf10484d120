import html
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from host_sign_in import limits
from host_sign_in.models import Grant
from tests.support.host_sign_in import CALLBACK, allow, answer_in, consent_form, sent_to
from tests.support.pages import PHONE, scrolls_sideways, sign_in_by_clicking
from tests.support.schedules import keys_in_nyxid
from tests.support.studio import ok


@contextmanager
def listening():
    """A host's callback, which redirects to another origin, as a hosted one may."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_callback = self.path.startswith("/callback")
            self.send_response(302 if is_callback else 200)
            if is_callback:
                answers.append(answer_in(self.path))
                self.send_header("Location", f"http://localhost:{onward.server_port}/connected")
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *args):
            pass

    answers = []
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as onward,
    ):
        for each in (server, onward):
            threading.Thread(target=each.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/callback", answers
        server.shutdown()
        onward.shutdown()


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_person_signs_in_ticks_services_and_gets_one_named_agent(
    browse, new_host, api, sandbox, owner, tracker, echo, agents, site, device
):
    host = new_host().register(client_name="<b>Editor</b>\u200b")
    with listening() as (callback, answers):
        page = browse(None, host.consent_page(redirect_uri=callback), **device)
        sign_in_by_clicking(page, owner, [tracker, echo])
        expect(page.locator("#host")).to_contain_text("“<b>Editor</b>U+200B” (not checked")
        expect(page.locator("#host")).to_contain_text(f"a program on this computer{callback}")
        assert not scrolls_sideways(page)
        page.get_by_label(tracker.label).check()

        page.get_by_role("button", name="Allow").dblclick()

        page.wait_for_url("**/connected")
    (answer,) = answers
    assert (answer["state"], answer["iss"]) == ("a b&c", site)
    tokens = ok(host.exchange(answer["code"], redirect_uri=callback))
    assert (agents.get().name, agents.get().key.service_ids) == ("<b>Editor</b>", [tracker.id])
    assert (len(keys_in_nyxid(api, sandbox, owner)), host.use(tokens).status_code) == (1, 200)

    page.goto(agents.get().get_absolute_url())
    expect(page.locator("#hosts")).to_contain_text("<b>Editor</b>")
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Sign it out").click()
    expect(page.locator("#hosts")).to_have_count(0)
    assert host.use(tokens).status_code == 401
    page.get_by_role("button", name="Give it a token").click()
    assert (
        ok(api(page.locator("#token .id").inner_text()).get("/api/me"))["name"] == "<b>Editor</b>"
    )


def test_the_browser_reaches_an_apps_own_scheme(browse, new_host, owner):
    callback = "com.example.editor:/callback?window=1"
    host = new_host().register(redirect_uris=[callback])
    page = browse(owner, host.consent_page(redirect_uri=callback))
    expect(page.locator("#host")).to_contain_text("the app that opens com.example.editor: links")

    with page.expect_request(lambda request: request.url.startswith(f"{callback}&")) as leaving:
        page.get_by_role("button", name="Allow").click(no_wait_after=True)

    ok(host.exchange(answer_in(leaving.value.url)["code"], redirect_uri=callback))


def test_denying_tells_the_host_and_makes_nothing(browse, host, owner, agents, site):
    with listening() as (callback, answers):
        page = browse(owner, host.consent_page(redirect_uri=callback))
        page.get_by_label("Name").clear()
        page.get_by_role("button", name="Deny").click()
        page.wait_for_url("**/connected")

    assert answers == [{"error": "access_denied", "state": "a b&c", "iss": site}]
    assert not agents.exists()


def test_two_presses_lead_to_one_agent_and_one_code(host, visitor, tracker, agents):
    page = host.consent_page()
    form = consent_form(visitor, page, tracker)

    with ThreadPoolExecutor(2) as threads:
        (url,) = set(threads.map(lambda _: sent_to(visitor.submit(page, **form)), range(2)))
    tokens = ok(host.exchange(answer_in(url)["code"]))
    late = visitor.submit(page, **form)

    assert "The host is signed in" in late.text
    assert "Refresh" not in late.headers
    assert Grant.objects.filter(agent=agents.get()).count() == 1
    assert host.use(tokens).status_code == 200


def test_signing_in_again_keeps_the_agent(browse, host, visitor, owner, tracker, agents):
    host.post_form("revoke", token=host.sign_in(visitor, tracker)["refresh_token"])

    with listening() as (callback, answers):
        page = browse(owner, host.consent_page(redirect_uri=callback))
        expect(page.get_by_label(f"Editor, as before · reaches {tracker.label}")).to_be_checked()
        expect(page.get_by_label("Last day")).to_be_hidden()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url("**/connected")

    ok(host.exchange(answers[0]["code"], redirect_uri=callback))
    assert Grant.objects.live().get(client=host.client_id).agent == agents.get()


def test_a_name_alone_selects_no_agent_but_the_person_may(host, new_host, visitor, agents):
    host.sign_in(visitor)
    first, namesake = agents.get(), new_host().register()

    offered = consent_form(visitor, namesake.consent_page())
    namesake.sign_in(visitor, agent=first.pk)

    assert (offered["agent"], offered["name"]) == ("new", "Editor 2")
    assert Grant.objects.get(client=namesake.client_id).agent == agents.get()


@pytest.mark.parametrize("name", [None, "\u200b", "agent:1", "browser", "x" * 500])
def test_any_host_is_offered_a_name_that_can_be_used(new_host, visitor, agents, name):
    new_host().register(client_name=name).sign_in(visitor)

    assert agents.get().name


def test_only_a_persons_own_usable_agent_can_be_chosen(
    host, visitor, visit, sandbox, agents, named
):
    theirs, stranger = agents.get(), visit(sandbox.user("Outsider"))
    theirs.key.expires_at = timezone.now()
    theirs.key.save()

    for who, cause in ((stranger, "no such agent"), (visitor, "has expired")):
        page = host.consent_page()
        refused = who.submit(page, **consent_form(who, page, agent=theirs.pk))
        assert (refused.status_code, cause in refused.text) == (400, True)
    assert not Grant.objects.filter(client=host.client_id).exists()


def test_nobody_else_can_consent_collect_the_code_or_sign_the_host_out(
    host, visitor, visit, sandbox, api, owner, site
):
    page, stranger = host.consent_page(), visit(sandbox.user("Outsider"))
    form = consent_form(visitor, page)
    forged = visitor.post(page, data=form | {"csrfmiddlewaretoken": "x" * 64})
    by_token = api(sandbox.token(owner), site).get(page)
    way_back = visitor.post(page, data=form).headers["Location"]

    assert (forged.status_code, by_token.headers["Location"][:13]) == (403, "/admin/login/")
    assert stranger.get(way_back).status_code == 404
    assert stranger.submit(f"{way_back}/sign-out").status_code == 404
    ok(host.exchange(answer_in(sent_to(visitor.get(way_back)))["code"]))


def test_a_failure_at_nyxid_keeps_the_page_and_allows_nothing(
    host, visitor, sandbox, owner, agents
):
    page = host.consent_page()
    form = consent_form(visitor, page)
    sandbox.fault(owner, "/api-keys", status=503, json={})

    failed = visitor.submit(page, **form)

    assert (failed.status_code, agents.exists()) == (400, False)
    assert "could not be given a key" in failed.text
    assert "code" in answer_in(sent_to(visitor.submit(page, **form)))


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://other.example/callback"},
        {"redirect_uri": f"{CALLBACK}/more"},
        {"redirect_uri": f"{CALLBACK}?more"},
        {"redirect_uri": "http://127.0.0.1:33418@other.example/callback"},
        {"redirect_uri": "https://other.example/callback", "response_type": "token"},
        {"redirect_uri": None},
        {"client_id": "unknown"},
    ],
)
def test_a_wrong_redirect_or_client_leads_nowhere(host, visitor, agents, change):
    form, page = consent_form(visitor, host.consent_page()), host.consent_page(**change)

    for refused in (visitor.get(page), visitor.post(page, data=form)):
        assert (refused.status_code, "to-host" in refused.text) == (400, False)
        assert not refused.headers.keys() & {"location", "refresh"}
    assert not agents.exists()


@pytest.mark.past_limit("OAUTH_STATE_CHARS")
def test_a_wrong_request_is_explained_and_the_person_may_tell_the_host(host, visitor, site):
    others = ["https://other.example/mcp", f"{site}0/mcp", f"{site}/api", f"{site}/mcp/unknown"]
    cases = [
        *(({"resource": each}, "invalid_target") for each in others),
        ({"resource": [f"{site}/mcp", others[0]]}, "invalid_target"),
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"state": "x" * (limits.OAUTH_STATE_CHARS + 1)}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
    ]

    for change, error in cases:
        refused = visitor.get(host.consent_page(**change))
        link = html.unescape(re.search(r'id="to-host" href="(.+?)"', refused.text)[1])
        assert (refused.status_code, "Refresh" in refused.headers) == (400, False)
        assert link.startswith(f"{CALLBACK}?")
        assert (answer_in(link)["error"], answer_in(link)["iss"]) == (error, site)


def test_an_older_host_may_name_no_resource_and_other_scopes(new_host, visitor):
    callback = "https://editor.example/callback"
    host = new_host().register(redirect_uris=[callback, "http://[::1]/callback"])
    page = host.consent_page(redirect_uri=callback, resource=None, state=None, scope="openid")
    assert "the site editor.example" in visitor.read_page(page)

    answer = answer_in(allow(visitor, page))
    tokens = ok(host.exchange(answer["code"], redirect_uri=callback))

    assert (answer.keys(), tokens["scope"]) == ({"code", "iss"}, "mcp")
    assert host.use(tokens).status_code == 200
    assert host.get_code(visitor, redirect_uri="http://[::1]:5000/callback")
