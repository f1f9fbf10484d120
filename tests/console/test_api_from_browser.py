from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.client import outcome, refusal
from tests.support.pages import approval_page


def test_a_session_uses_the_approval_rule_and_call_routes(visit, owner, ask):
    visitor, receipt = visit(owner), ask()

    assert visitor.decide(receipt).status_code == 200
    assert outcome(visitor.until(receipt)) == ("success", "applied")
    assert visitor.add_rule("deny", path_pattern="/admin/*")["level"] == "owner"


def test_a_session_does_not_call_tools(visit, owner, tracker):
    assert refusal(visit(owner).read(tracker)) == (401, "NYXID_ACCESS_TOKEN_MISSING")
    assert tracker.proxy_requests() == []


def test_a_change_without_the_csrf_token_is_refused(visit, owner, ask, agent):
    visitor, receipt = visit(owner), ask()
    visitor.event_hooks = {}

    assert refusal(visitor.decide(receipt)) == (403, "PERMISSION_DENIED")
    assert visitor.submit(approval_page(receipt), decision="approve").status_code == 403
    assert agent.call(receipt)["status"] == "approval_required"


def test_an_authorization_header_is_never_replaced_by_the_session(visit, owner, agent, ask):
    visitor, receipt = visit(owner), ask()

    for header in ("Bearer nonsense", "Basic abc", ""):
        assert visitor.get("/api/me", headers={"Authorization": header}).status_code == 401
    visitor.headers["Authorization"] = f"Bearer {agent.credential}"
    assert refusal(visitor.decide(receipt)) == (403, "PERSON_REQUIRED")


def test_a_bearer_call_does_not_look_at_the_session(visit, owner, agent):
    agent.get("/api/me")
    agent.cookies = visit(owner).cookies

    with CaptureQueriesContext(connection) as queries:
        assert agent.get("/api/tools/services").status_code == 200

    # The one query asks whether the agent is paused.
    assert ['FROM "connected_services_agent"' in query["sql"] for query in queries] == [True]


def test_a_browser_decides_when_no_token_is_trusted(visit, owner, person, ask, settings):
    visitor, first, second = visit(owner), ask("First"), ask("Second")
    settings.TRUSTED_CLIENTS = set()

    assert refusal(person.decide(first)) == (403, "PERSON_REQUIRED")
    visitor.submit(approval_page(first), decision="approve")
    visitor.decide(second)

    settings.TRUSTED_CLIENTS = {"first-party"}
    assert [person.until(each)["status"] for each in (first, second)] == ["success"] * 2


def test_the_reference_draws_itself_from_this_site_alone(browse, site):
    page = browse(path="/api/docs")
    page.get_by_text("nyxid_invoke_operation").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.get_by_text("NYXID_ACCESS_TOKEN_MISSING").first.wait_for()

    loaded = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert {url.startswith(site) for url in loaded} == {True}
    schemes = page.request.get("/api/schema").json()["components"]["securitySchemes"]
    assert schemes.keys() == {"nyxid", "browser"}
