import pytest
from django.utils import timezone
from playwright.sync_api import expect

from agent_tools import limits
from connected_services.models import BrowserAction
from tests.support.client import refusal


@pytest.fixture
def start(assist):
    return lambda action, **arguments: assist(action, "browser_action", **arguments)


@pytest.fixture
def verify(start):
    def look(started, **arguments):
        request_id = started.raise_for_status().json()["action_request_id"]
        return start("verify", action_request_id=request_id, **arguments)

    return look


def status(response):
    return response.raise_for_status().json()["status"]


def test_each_link_leads_to_a_page_where_the_person_can_finish(
    start, verify, browse, owner, tracker, writes, nyxid_as
):
    def follow(started):
        assert status(verify(started)) == "pending"
        page.goto(started.json()["url"])
        page.get_by_label("Another account's id").fill(owner.id)
        page.get_by_role("button", name="Continue").click()

    def finish(started, button, sign):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(sign)).to_be_visible()
        return verify(started).json()["resource"]

    page = browse(path="about:blank")
    follow(started := start("service.connect", service_slug="API-Slack"))
    connected = finish(started, "Connect", "is connected")
    assert connected["user_service_id"] == owner.services()[-1].id

    follow(started := start("key.create", name="CI", service_ids=[tracker.id]))
    page.get_by_label("Name").fill("CI")
    page.locator(f"input[value='{tracker.id}']").check()
    created = finish(started, "Create", "Copy it now")
    old_key = page.get_by_text("nyxid_ag_").inner_text()
    assert old_key not in verify(started).text

    follow(started := start("key.rotate", key="CI"))
    page.get_by_label("CI").check()
    assert finish(started, "Rotate", "Copy it now")["key_id"] != created["key_id"]
    assert writes() == []
    assert nyxid_as(old_key).proxy(tracker).status_code == 401


def test_what_was_there_before_and_the_callers_word_prove_nothing(
    start, verify, tracker, sandbox, owner
):
    started = start("service.connect", service_slug=tracker.catalog_slug)
    sandbox.service(owner, catalog_slug="api-slack")

    assert status(verify(started)) == "pending"
    assert refusal(verify(started, disposition="completed")) == (400, "invalid_arguments")
    for response in (started, verify(started)):
        assert "there before" in response.json()["findings"][0]


@pytest.mark.parametrize("scope", ["chat:write\0", "chat:write\nchat:read", " chat:write"])
def test_a_scope_that_nyxid_could_never_list_is_refused(start, scope):
    response = start("service.connect", service_slug="api-slack", scopes=[scope])

    assert refusal(response) == (400, "invalid_arguments")


def test_a_connection_counts_once_it_is_ready_and_has_the_scopes(start, verify, sandbox, owner):
    slack = sandbox.service(owner, catalog_slug="api-slack", status="pending_auth")
    started = start("service.connect", service_slug="api-slack", scopes=["chat:write"])
    assert "unfinished credential" in verify(started).json()["findings"][0]
    slack.update(status="active", granted_scopes=["chat:read"])
    assert "lacks 1 of the requested scopes" in verify(started).json()["findings"][0]

    slack.update(granted_scopes=["chat:read", "chat:write"])

    assert verify(started).json()["resource"]["scopes_verified"] is True


def test_a_restricted_key_is_told_that_it_cannot_see(start, verify, agent, sandbox, owner):
    started = start("service.connect", by=agent, service_slug="api-slack")
    sandbox.service(owner, catalog_slug="api-slack")

    seen = verify(started, by=agent).json()

    assert seen["status"] == "pending"
    assert "must also allow it" in seen["findings"][0]
    assert refusal(verify(started)) == (404, "BROWSER_ACTION_NOT_FOUND")


def test_a_key_that_allows_more_than_was_asked_does_not_count(start, verify, nyxid, tracker):
    started = start("key.create", name="CI", service_ids=[tracker.id])
    nyxid.ok("POST", "/api-keys", name="CI", allow_all_services=True)
    nyxid.ok("POST", "/api-keys", name="Other", allowed_service_ids=[tracker.id])

    seen = verify(started).json()

    assert seen["status"] == "pending"
    assert seen["findings"] == ["A key of this name allows other services than asked."]


def test_revoking_a_key_or_rotating_another_is_no_rotation(start, verify, nyxid):
    first, second = (nyxid.ok("POST", "/api-keys", name="CI")["id"] for _ in range(2))
    assert refusal(start("key.rotate", key="CI")) == (409, "operation_ambiguous")
    started = start("key.rotate", key=first)

    nyxid.ok("POST", f"/api-keys/{second}/rotate")
    assert status(verify(started)) == "pending"
    nyxid.ok("DELETE", f"/api-keys/{first}")
    assert status(verify(started)) == "pending"


def test_no_link_is_given_to_what_does_not_exist(start):
    misspelt = start("service.connect", service_slug="api-slak")

    assert misspelt.json()["details"]["candidates"][0] == "api-slack"
    others = [start("key.rotate", key="CI"), start("key.create", name="CI", service_ids=["x"])]
    for response in (misspelt, *others):
        assert refusal(response) == (404, "NYXID_RECORD_NOT_FOUND")


@pytest.mark.past_limit("OPEN_BROWSER_ACTIONS", "BROWSER_ACTION_LIFETIME")
def test_actions_are_capped_and_expire(start, verify, nyxid, owner, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_BROWSER_ACTIONS", 1)
    started = start("key.create", name="CI")
    assert refusal(start("key.create", name="More")) == (429, "TOO_MANY_BROWSER_ACTIONS")

    BrowserAction.objects.filter(owner=owner.id).update(expires_at=timezone.now())
    nyxid.ok("POST", "/api-keys", name="CI")

    assert status(verify(started)) == "expired"
    assert status(start("key.create", name="More")) == "pending"


def test_a_kind_that_could_not_verify_gets_no_link(start, api, sandbox, owner):
    for kind in ("delegation", "relay", "service_account"):
        client = api(sandbox.token(owner, kind))
        response = start("service.connect", by=client, service_slug="api-slack")

        assert refusal(response) == (403, "NYXID_PUBLIC_CATALOG_UNAVAILABLE")
        assert response.json()["details"] == {"credential_kind": kind}
