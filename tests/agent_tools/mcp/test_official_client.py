"""The official Python client is the judge."""

import re

import pytest
from mcp import MCPError
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from agent_tools.registry import TOOL_SETS
from connected_services import limits
from connected_services.models import AuditEvent
from tests.support.client import outcome, replay_of
from tests.support.contracts import endpoint

INVOKE = "nyxid_invoke_operation"
NEW_ISSUE = {"body": {"title": "Fix it"}}


def read(service, **more):
    return {"user_service_id": service.id, "method": "GET", "relative_path": "/issues", **more}


def write(service, **more):
    return read(service, method="POST", **NEW_ISSUE, **more)


@pytest.fixture
def creating(connect, agent, tracker):
    """A host that has only the operations set, and the name of its one tool, a write."""
    host = connect(agent, f"/mcp/operations?service={tracker.slug}&query=create_issue")
    (tool,) = host.list_tools().tools
    return host, tool.name


@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
def test_each_revision_lists_reads_writes_once_and_refuses(connect, agent, tracker, revision):
    host = connect(agent, revision=revision)

    assert host.client.protocol_version == revision
    assert host.client.server_info.name == "aevatar-connect"
    assert INVOKE in host.client.instructions
    assert INVOKE in [tool.name for tool in host.list_tools().tools]
    written = host.call(INVOKE, write(tracker, idempotency_key="once"))
    assert (written[0], outcome(written[1])) == (False, ("success", "applied"))
    assert host.call(INVOKE, write(tracker, idempotency_key="once")) == (
        False,
        replay_of(written[1]),
    )
    is_error, projection = host.call(INVOKE, read(tracker))
    assert (is_error, "Fix it" in str(projection["data"])) == (False, True)
    is_error, refused = host.call(INVOKE)
    assert (is_error, refused["code"]) == (True, "invalid_arguments")
    assert len(tracker.requests("POST")) == 1


@pytest.mark.parametrize("name", TOOL_SETS)
def test_every_set_has_the_tools_that_rest_has(connect, person, tracker, name):
    over_rest = person.get(f"/api/tools/{name}").json()["tools"]

    over_mcp = connect(person, f"/mcp/{name}").list_tools().tools

    assert over_rest
    assert [
        (tool.name, tool.description, tool.input_schema, tool.annotations.read_only_hint)
        for tool in over_mcp
    ] == [(t["name"], t["description"], t["input_schema"], t["read_only"]) for t in over_rest]


def test_annotations_tell_reading_from_adding_from_changing(connect, agent, echo):
    echo.update(endpoints=[endpoint(m, method=m) for m in ("GET", "POST", "PUT")])

    tools = connect(agent, f"/mcp/operations?service={echo.id}").list_tools().tools

    hints = {
        tool.title.split()[-1]: (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
        for tool in tools
    }
    assert hints == {"GET": (True, False), "POST": (False, False), "PUT": (False, True)}


def test_following_a_call_is_not_destructive_but_making_one_is(connect, agent):
    hints = {tool.name: tool.annotations for tool in connect(agent).list_tools().tools}

    assert [name for name, hint in hints.items() if hint.destructive_hint] == [INVOKE]
    assert hints["nyxid_get_call"].read_only_hint is False


@pytest.mark.past_limit("MCP_WAIT")
def test_a_slow_write_answers_a_host_that_gives_up_after_five_seconds(connect, agent, tracker):
    tracker.fault(delay_after=8)
    host = connect(agent, read_timeout_seconds=5)

    _, running = host.call(INVOKE, write(tracker))
    assert running["status"] == "running"
    advised = int(re.search(r"wait: (\d+)", running["next_action"])[1])
    followed = host.call("nyxid_get_call", {"call_id": running["call_id"], "wait": advised})[1]
    while followed["status"] == "running":
        followed = host.read(f"aevatar://calls/{running['call_id']}")

    assert (outcome(followed), len(tracker.requests())) == (("success", "applied"), 1)


def test_a_refusal_is_rests_document_and_is_audited_alike(connect, agent, person, owner, tracker):
    person.add_rule("deny", methods=["POST"])
    host = connect(agent)

    for name, arguments in [(INVOKE, write(tracker)), (INVOKE, {"x": 1}), ("absent", {})]:
        over_rest = agent.post(f"/api/tools/services/{name}", json=arguments)
        assert over_rest.is_client_error
        assert host.call(name, arguments) == (True, over_rest.json())

    events = AuditEvent.objects.filter(owner=owner.id, event="refused").values()
    facts = [event | dict.fromkeys(("id", "created_at", "call_id")) for event in events]
    assert (len(facts), facts[::2]) == (6, facts[1::2])
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize(
    ("call", "fault", "status"),
    [
        (read, {"respond": {"status": 404, "json": {}}}, "failed"),
        (read, {"respond": {"status": 200, "json": ["x" * 20_000]}}, "retry_required"),
        (write, {"respond": {"status": 422, "json": {}}}, "error"),
        (write, {"drop": "after"}, "uncertain"),
        (write, {"nyxid_error": 7001}, "denied"),
    ],
)
def test_a_call_that_fails_is_an_error(connect, agent, tracker, call, fault, status):
    tracker.fault(**fault)

    is_error, document = connect(agent).call(INVOKE, call(tracker))

    assert (is_error, document["status"]) == (True, status)


def test_a_skill_that_does_not_load_is_an_error(connect, agent):
    host = connect(agent)

    assert host.call("use_skill", {"skill": "nyxid"})[0] is False
    is_error, document = host.call("use_skill", {"skill": "absent"})
    assert (is_error, bool(document["next_action"])) == (True, True)


def test_half_a_character_from_a_provider_does_not_lose_the_read(connect, agent, tracker):
    cut = {
        "status": 200,
        "text": '["cut \\ud83d"]',
        "headers": {"Content-Type": "application/json"},
    }
    tracker.fault(respond=cut)

    result = connect(agent).call_tool(INVOKE, read(tracker))

    assert (result.is_error, result.structured_content["data"]) == (False, ["cut ?"])


def test_a_call_that_needs_approval_returns_its_link(connect, site, agent, person, tracker):
    person.add_rule("ask")
    host = connect(agent)

    is_error, asked = host.call(INVOKE, write(tracker))
    assert (is_error, outcome(asked)) == (False, ("approval_required", "not_started"))
    assert asked["approval_url"].startswith(site)
    assert "wait with nyxid_get_call (wait: 3)" in asked["next_action"]
    assert tracker.requests() == []

    person.decide(asked).raise_for_status()
    _, ended = host.call("nyxid_get_call", {"call_id": asked["call_id"], "wait": 50})
    assert (outcome(ended), len(tracker.requests())) == (("success", "applied"), 1)


def test_without_get_call_the_advice_leads_to_a_resource(
    creating, connect, person, outsider, tracker
):
    host, name = creating
    _, asked = host.call(name, NEW_ISSUE)
    uri = re.search(r"aevatar://\S+", asked["next_action"])[0]

    is_error, repeated = host.call(name, NEW_ISSUE)
    assert (is_error, repeated["code"]) == (True, "DUPLICATE_OF_UNRESOLVED_CALL")
    assert uri in repeated["next_action"]
    assert "repeat_of" not in repeated["next_action"]
    assert host.client.server_capabilities.resources is not None
    assert [resource.uri for resource in host.list_resources().resources] == [uri]
    (template,) = host.list_resource_templates().resource_templates
    assert template.uri_template.format(**asked) == uri

    stranger = connect(outsider, "/mcp/operations")
    assert stranger.list_resources().resources == []
    with pytest.raises(MCPError, match="no such call"):
        stranger.read(uri)

    person.decide(asked).raise_for_status()
    assert (outcome(host.read(uri)), len(tracker.requests())) == (("success", "applied"), 1)


def test_the_calls_server_resumes_a_parked_call_and_starts_none(
    creating, connect, agent, person, tracker
):
    host, name = creating
    tracker.fault(nyxid_error=7000)
    _, asked = host.call(name, NEW_ISSUE)
    person.decide(asked).raise_for_status()

    parked = host.read(f"aevatar://calls/{asked['call_id']}")
    calls = connect(agent, re.search(r"/mcp/\w+", parked["next_action"])[0])

    assert [tool.name for tool in calls.list_tools().tools] == ["nyxid_get_call"]
    assert calls.call(INVOKE, write(tracker))[1]["code"] == "TOOL_NOT_FOUND"
    resume = {"call_id": asked["call_id"], "resume": True, "wait": 50}
    assert outcome(calls.call("nyxid_get_call", resume)[1]) == ("success", "applied")
    assert len(tracker.requests()) == 1


def test_a_key_in_meta_is_the_key_that_rest_takes(creating, agent, person, tracker):
    host, name = creating
    keyed = {"meta": {"aevatar/idempotency_key": "once"}}
    _, asked = host.call(name, NEW_ISSUE, **keyed)
    person.decide(asked).raise_for_status()
    ended = agent.until(asked)

    assert host.call(name, NEW_ISSUE, **keyed) == (False, replay_of(ended))
    path = f"/api/tools/operations/{name}"
    assert agent.post(
        path, json=NEW_ISSUE, headers={"Idempotency-Key": "once"}
    ).json() == replay_of(ended)
    _, conflict = host.call(name, {"body": {"title": "Other"}}, **keyed)
    assert conflict["code"] == "tool_admission_conflict"
    assert len(tracker.requests()) == 1


def test_when_discovery_fails_both_host_and_model_are_told(connect, agent, sandbox, owner):
    sandbox.fault(owner, "/mcp/config", times=2, status=500, text="Down")

    host = connect(agent, "/mcp/operations")
    listed = host.list_tools()

    assert listed.tools == []
    assert listed.meta["aevatar/diagnostics"][0]["code"] == "operation_source_unavailable"
    assert "operation_source_unavailable" in host.client.instructions


def test_over_its_budget_the_list_is_an_error_that_says_how_to_narrow_it(connect, agent, echo):
    echo.update(endpoints=[endpoint(f"op{n}") for n in range(limits.OPERATION_TOOLS + 1)])
    host = connect(agent, "/mcp/operations")

    with pytest.raises(MCPError, match=r"\?service=") as raised:
        host.list_tools()

    assert raised.value.error.data["code"] == "CatalogOverBudget"
    assert "?service=" in host.client.instructions


@pytest.mark.parametrize("body", [True, {"type": "object", "x-mcp-header": "not a token"}])
def test_no_schema_in_a_catalog_makes_the_client_drop_a_tool(connect, agent, echo, body):
    echo.update(endpoints=[endpoint("add", method="POST", body=body)])

    (tool,) = connect(agent, f"/mcp/operations?service={echo.id}").list_tools().tools

    assert "object" in tool.input_schema["properties"]["body"]["type"]
    assert "x-mcp-header" not in tool.input_schema["properties"]["body"]
