"""Skills, management, sign-in, MCP, Studio, and one caller's floods."""

import json
import time
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from agent_tools import limits as tool_limits
from agent_tools.skills import frontmatter
from connected_services import limits
from connected_services.models import AuditEvent, BrowserAction, SignIn
from connected_services.proto.contracts_pb2 import Operation, ServiceInstance
from console import limits as console_limits
from tests.support.client import refusal
from tests.support.contracts import endpoint, inventory
from tests.support.mcp import message
from tests.support.skills import Ornn, failure, load, recommend
from tests.support.studio import assign, ok, step, workflow
from workflows import limits as page_limits
from workflows.admin import differences, snippets
from workflows.drafts import Content
from workflows.limits import CHILD_WORKFLOWS
from workflows.models import Workflow

BROWSER = "/api/tools/assistant/nyxid_browser_action"


@pytest.mark.past_limit("FLOOD_AUDIT_INTERVAL")
def test_a_flood_that_goes_on_is_audited_again(agent, person, owner, echo, settings):
    settings.CALLER_PENDING_LIMIT = 1

    def audited_after(path):
        agent.invoke(echo, method="DELETE", relative_path=path, wait=0)
        return AuditEvent.objects.filter(owner=owner.id, event="refused").count()

    assert [audited_after(path) for path in ("/1", "/2", "/3")] == [0, 1, 1]
    later = time.time() + limits.FLOOD_AUDIT_INTERVAL
    with mock.patch("django.core.cache.backends.locmem.time", time=lambda: later):
        assert audited_after("/4") == 2


@pytest.mark.past_limit("LISTED_CALLS")
def test_mcp_lists_only_the_latest_calls(agent, echo, monkeypatch):
    monkeypatch.setattr(tool_limits, "LISTED_CALLS", 1)
    for path in ("/1", "/2"):
        agent.invoke(echo, method="DELETE", relative_path=path, wait=0)

    assert len(ok(agent.post("/mcp", json=message("resources/list")))["result"]["resources"]) == 1


@pytest.mark.past_limit("RECOMMENDATIONS", "SUGGESTED_REFS")
def test_only_the_first_recommended_skills_are_named(agent, sandbox, owner, tracker):
    pin = Ornn(sandbox, owner).publish()
    versions = range(tool_limits.RECOMMENDATIONS + 1)
    tracker.update(catalog_skill_refs=[pin | {"version": f"1.{n}"} for n in versions])

    (listed,) = inventory(agent, service_ids=[tracker.id])["instances"]
    suggested = load(agent, tracker, pin | {"version": "9.9"}).json()["details"]

    assert len(listed["recommended_skill_refs"]) == tool_limits.RECOMMENDATIONS
    assert len(suggested["suggested_skill_refs"]) == tool_limits.SUGGESTED_REFS


@pytest.mark.past_limit("FILE_PATH_CHARS")
def test_a_skills_file_has_a_short_path(person, sandbox, owner, tracker):
    ornn = Ornn(sandbox, owner)

    def loaded(name, chars):
        return load(
            person, tracker, recommend(tracker, ornn.publish(name, files={"a" * chars: ""}))
        )

    assert ok(loaded("fits", tool_limits.FILE_PATH_CHARS))["loaded"]
    assert failure(loaded("too-long", tool_limits.FILE_PATH_CHARS + 1))


@pytest.mark.past_limit("URL_CHARS", "REQUESTED_ITEMS")
def test_a_management_argument_past_its_limit_is_refused(person, sandbox, echo):
    url = f"{sandbox.url}/".ljust(tool_limits.URL_CHARS + 1, "a")
    update = {"action": "update", "id": echo.id, "endpoint_url": url}
    ids = [echo.id] * (tool_limits.REQUESTED_ITEMS + 1)

    too_long = person.post("/api/tools/management/nyxid_services", json=update)
    too_many = person.post(BROWSER, json={"action": "key.create", "name": "A", "service_ids": ids})

    assert f"at most {tool_limits.URL_CHARS}" in too_long.json()["message"]
    assert f"at most {tool_limits.REQUESTED_ITEMS}" in too_many.json()["message"]


@pytest.mark.past_limit("BROWSER_ACTION_RETENTION")
def test_old_browser_actions_are_dropped(person, owner):
    mine = BrowserAction.objects.filter(owner=owner.id)
    ok(person.post(BROWSER, json={"action": "key.create", "name": "Old"}))
    mine.update(expires_at=timezone.now() - tool_limits.BROWSER_ACTION_RETENTION)

    ok(person.post(BROWSER, json={"action": "key.create", "name": "New"}))

    assert mine.count() == 1


@pytest.mark.past_limit("GRANT_SEARCH_PAGE", "GRANT_SEARCH_PAGES")
def test_a_grant_is_looked_for_only_so_far(person, sandbox, owner):
    pages = tool_limits.GRANT_SEARCH_PAGES
    page = {"grants": [], "total": pages * tool_limits.GRANT_SEARCH_PAGE + 1}
    sandbox.fault(owner, "/approvals/grants", times=None, status=200, json=page)
    asked = {"action": "revoke_grant", "id": "last"}

    response = person.post("/api/tools/management/nyxid_approvals", json=asked)

    assert refusal(response) == (409, "NYXID_TOO_MANY_GRANTS")
    assert len(sandbox.nyxid_requests(owner, "/approvals/grants")) == pages


@pytest.mark.past_limit("RECORDS_PER_PAGE")
def test_nyxids_records_come_a_page_at_a_time(person, sandbox, owner):
    for n in range(tool_limits.RECORDS_PER_PAGE + 1):
        sandbox.service(owner, "echo", slug=f"echo-{n}")

    page = ok(person.post("/api/tools/assistant/nyxid_services", json={"action": "list"}))

    assert (len(page["services"]), bool(page["next_cursor"])) == (
        tool_limits.RECORDS_PER_PAGE,
        True,
    )


@pytest.mark.past_limit("REFRESH_WAIT")
def test_a_page_waits_only_so_long_for_anothers_refresh(visit, owner, sandbox, monkeypatch):
    monkeypatch.setattr(console_limits, "REFRESH_WAIT", timedelta(0))
    owner.set_access_token_ttl(console_limits.REFRESH_MARGIN.seconds - 1)
    me = visit(owner)
    SignIn.objects.filter(subject=owner.id).update(leased_until=timezone.now() + timedelta(days=1))

    assert me.is_signed_in
    assert len(sandbox.nyxid_requests(owner, "/oauth/token")) == 1


@pytest.mark.past_limit("SUBJECT_CHARS")
def test_a_subject_that_cannot_be_stored_is_not_signed_in(visit, sandbox, owner, monkeypatch):
    monkeypatch.setattr("connected_services.limits.SUBJECT_CHARS", len(owner.id) - 1)
    me = visit()

    assert me.sign_in(sandbox, owner).is_error
    assert not me.is_signed_in


@pytest.mark.past_limit("SKELETON_DEPTH", "OPTIONAL_ARGUMENTS")
def test_an_offered_step_spells_out_only_so_much():
    body = {}
    for _ in range(page_limits.SKELETON_DEPTH + 1):
        # A name that a catalog repeats must not multiply the work.
        body = {"required": ["inner"] * 1000, "properties": {"inner": body}}
    names = [f"extra{n}" for n in range(page_limits.OPTIONAL_ARGUMENTS + 1)]
    operation = Operation(
        method="POST",
        parameters=[{"name": name, "location": "query"} for name in names],
        body={"schema_json": json.dumps(body), "required": True},
    )

    offered = snippets.for_operation(ServiceInstance(), operation)

    assert offered.count("inner") == page_limits.SKELETON_DEPTH
    assert offered.count("extra") == page_limits.OPTIONAL_ARGUMENTS


@pytest.mark.past_limit("SEARCH_RESULTS", "SHOWN_VERSIONS", "SHOWN_WAITS")
def test_a_page_lists_only_so_many(visit, owner, studio, echo, monkeypatch):
    monkeypatch.setattr(page_limits, "SHOWN_VERSIONS", 1)
    monkeypatch.setattr(page_limits, "SHOWN_WAITS", 1)
    echo.update(
        endpoints=[endpoint(f"op{n}", path=f"/{n}") for n in range(page_limits.SEARCH_RESULTS + 1)]
    )
    first = studio.bind(workflow(assign("say", "Hello"))).bound
    each = step("each", "foreach", sub_step_type="workflow_call", sub_param_workflow="child")
    child = workflow(step("ask", "human_input", prompt="Why?"), name="child")
    run = studio.bind(workflow(each), {"child": child}, workflowId=first["workflowId"]).start(
        "[1, 2]"
    )
    run.questions(2)
    me, url = (
        visit(owner),
        f"/admin/workflows/workflow/{Workflow.objects.get(scope=studio.scope_id).pk}",
    )

    assert (
        ok(me.get(f"{url}/operations/"))["html"].count("endpoint_id") == page_limits.SEARCH_RESULTS
    )
    assert me.read_page(f"{url}/versions/2/").count("/versions/1/") == 1
    assert me.read_page(f"/admin/workflows/run/{run.id}/change/").count("/answer/") == 1


@pytest.mark.past_limit("COMPARED_LINES", "COMPARISON_SECONDS")
def test_versions_are_compared_only_so_far(monkeypatch):
    monkeypatch.setattr(page_limits, "COMPARISON_SECONDS", 0.05)

    def hunks(count):
        old, new = ([str(way * n % 100) for n in range(count)] for way in (1, -1))
        (difference,) = differences.between(*(Content("\n".join(each), {}) for each in (old, new)))
        return difference.hunks

    assert {line.kind for line in hunks(page_limits.COMPARED_LINES)[-1]} >= {"removed", "added"}
    assert hunks(page_limits.COMPARED_LINES + 1) is None


@pytest.mark.past_limit("FRONTMATTER_CHARS")
def test_long_frontmatter_is_not_read():
    def name_at(chars):
        header = "\nname: guide #".ljust(chars)
        return frontmatter.read_frontmatter(f"---{header}\n---").name

    assert [name_at(tool_limits.FRONTMATTER_CHARS + n) for n in (0, 1)] == ["guide", ""]


@pytest.mark.past_limit("RECOGNISABLE_SECRET_CHARS")
def test_a_secret_is_looked_for_in_a_label_from_a_certain_length(person):
    def is_refused(chars):
        asked = {"action": "create", "service_slug": "tracker"}
        asked |= dict.fromkeys(("credential", "label"), "k" * chars)
        return (
            "must not contain"
            in person.post("/api/tools/management/nyxid_services", json=asked).text
        )

    assert [is_refused(tool_limits.RECOGNISABLE_SECRET_CHARS - n) for n in (1, 0)] == [
        False,
        True,
    ]


def test_studio_looks_through_only_so_many_children(visit, owner, studio, monkeypatch):
    monkeypatch.setattr("workflows.language.limits.CHECKED_CHARS", 1)
    hello, me = workflow(assign("say", "Hello")), visit(owner)
    studio.bind(hello)
    url = f"/admin/workflows/workflow/{Workflow.objects.get(scope=studio.scope_id).pk}/check/"

    def messages(children):
        found = ok(me.post(url, json={"yaml": hello, "inlineWorkflowYamls": children}))["problems"]
        return [problem["message"] for problem in found]

    (unchecked,) = messages({"child": workflow(assign("say", "Hi"), name="child")})
    (too_many,) = messages({f"child{n}": "[" for n in range(CHILD_WORKFLOWS + 1)})
    assert ("too long" in unchecked, "at most" in too_many) == (True, True)
