import re

import pytest
from drf_spectacular.validation import validate_schema
from jsonschema import Draft202012Validator

from agent_tools.services.tool_set import TOOL_SET
from tests.support.client import TOOLS


@pytest.fixture
def document(api):
    return api().get("/api/schema").raise_for_status().json()


def assert_documented(document, response, path=None):
    operation = document["paths"][path or response.url.path][response.request.method.lower()]
    described = operation["responses"][
        "default" if response.is_error else str(response.status_code)
    ]
    schema = described["content"]["application/json"]["schema"]
    Draft202012Validator(schema | {"components": closed(document["components"])}).validate(
        response.json()
    )
    if "properties" in schema:
        assert response.json().keys() <= schema["properties"].keys()


def closed(components):
    """So that a field that is sent but not described fails too."""
    schemas = components["schemas"].items()
    return {"schemas": {name: each | {"additionalProperties": False} for name, each in schemas}}


def test_the_document_is_valid_and_has_a_path_for_each_tool(document):
    validate_schema(document)

    for tool in TOOL_SET.tools:
        body = document["paths"][f"{TOOLS}/{tool.name}"]["post"]["requestBody"]
        schema = body["content"]["application/json"]["schema"]
        for name in tool.unlisted:
            del schema["properties"][name]
        assert schema == tool.listed_schema
    referred = set(re.findall(r"#/components/schemas/(\w+)", str(document)))
    assert referred <= document["components"]["schemas"].keys()


def test_real_responses_match_their_shapes(document, agent, tracker, echo):
    selector = {"user_service_id": tracker.id, "operation_id": tracker.operation_id("get_issue")}
    echo.fault(respond={"text": "x" * 20_000})
    written = agent.write(tracker)

    for response in [
        agent.get("/api/me"),
        agent.tool("service_inventory", {"service_ids": [tracker.id, "missing"]}),
        agent.tool("search_operations", {"limit": 1}),
        agent.tool("describe_operation", selector),
        written,
        agent.write(tracker, title=""),
        agent.write(tracker, dry_run=True),
        agent.invoke(tracker, method="DELETE", relative_path="/issues/1"),
        agent.read(tracker),
        agent.read(tracker, "/missing"),
        agent.read(echo),
        agent.read(tracker, "/.."),
        agent.read(tracker, select="@"),
        agent.tool("search_operations", {"query": "issue"}),
        agent.read(tracker, calls=[{}, {"dry_run": True}, {"unknown": 1}]),
        agent.write(tracker, "Another", calls=[{}], idempotency_key="k", wait=0),
        agent.tool("get_call", {"call_ids": [written.json()["call_id"]]}),
        agent.tool("get_call", {"call_id": written.json()["call_id"]}),
    ]:
        assert_documented(document, response)
    assert_documented(document, agent.get(TOOLS), "/api/tools/{set_name}")
    call = agent.get(f"/api/calls/{written.json()['call_id']}")
    assert_documented(document, call, "/api/calls/{id}")


def test_the_reference_needs_no_other_host(api):
    visitor = api()

    assets = re.findall(r'(?:src|href)="([^"]+)"', visitor.get("/api/docs").text)

    assert assets
    assert all(re.match("/[^/]", asset) for asset in assets)
    assert {visitor.get(asset).status_code for asset in assets} == {200}
