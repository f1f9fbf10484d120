"""Every schema that a host is shown is plain JSON Schema."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agent_tools.plain_schemas import plain_schema
from agent_tools.registry import TOOL_SETS
from connected_services.admission.validation import find_mismatch
from tests.support.mcp import message
from tests.support.strict_host import objections
from tests.support.studio import ok, operation

TEXT, NULL = {"type": "string"}, {"type": "null"}
DIALECT = {
    "required": ["id", "size"],
    "discriminator": {"propertyName": "note"},
    "properties": {
        "id": {"type": "integer", "readOnly": True},
        "size": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        "note": {"type": "string", "nullable": True, "x-mcp-header": "Note"},
        "tags": {"type": "array"},
    },
}


@pytest.fixture
def things(echo):
    post = {
        "operationId": "add_thing",
        "requestBody": {"content": {"application/json": {"schema": DIALECT}}},
        "responses": {"200": {"description": "OK"}},
    }
    info = {"title": "Things", "version": "1"}
    echo.update(openapi={"openapi": "3.0.0", "info": info, "paths": {"/things": {"post": post}}})
    return echo


def test_every_listing_of_every_set(person, things):
    for name in TOOL_SETS:
        plain, anthropic, openai = (
            ok(person.get(f"/api/tools/{name}", params={"dialect": dialect}))["tools"]
            for dialect in ("", "anthropic", "openai")
        )
        over_mcp = ok(person.post(f"/mcp/{name}", json=message("tools/list")))["result"]["tools"]

        schemas = [tool["input_schema"] for tool in plain]
        assert schemas
        assert [objections(schema) for schema in schemas] == [[]] * len(schemas)
        assert [tool["input_schema"] for tool in anthropic] == schemas
        assert [tool["function"]["parameters"] for tool in openai] == schemas
        assert [tool["inputSchema"] for tool in over_mcp] == schemas


def test_a_description_and_a_readiness_check(person, things):
    names = {"user_service_id": things.id, "operation_id": things.operation_id("add_thing")}
    inspect = "/api/tools/studio/inspect_external_workflow_capability_readiness"

    schema = ok(person.tool("describe_operation", names))["input_schema"]
    readiness = ok(person.post(inspect, json={"selector": operation(things, "add_thing")}))

    assert readiness["selected_capability"]["arguments_schema"] == schema
    assert schema["properties"]["body"] == {
        "type": "object",
        "required": ["size"],
        "properties": {
            "id": {"type": "integer", "readOnly": True},
            "size": {"type": "number", "exclusiveMinimum": 0},
            "note": {"type": ["string", "null"]},
            "tags": {"type": "array", "items": {}},
        },
    }


@pytest.mark.parametrize(
    ("published", "listed"),
    [
        ({"enum": ["a"], "nullable": True}, {"enum": ["a", None]}),
        ({"oneOf": [TEXT], "nullable": True}, {"anyOf": [TEXT, NULL]}),
        ({"allOf": [TEXT], "nullable": True}, {"anyOf": [{"allOf": [TEXT]}, NULL]}),
        (TEXT | {"nullable": False, "example": "a"}, TEXT | {"examples": ["a"]}),
        ({"maximum": 5, "exclusiveMaximum": False}, {"maximum": 5}),
        ({"exclusiveMaximum": True}, {}),
        ({"exclusiveMaximum": 5}, {"exclusiveMaximum": 5}),
        ({"pattern": "(", "description": 5, "not": {"$ref": "#/x"}}, {}),
        ({"properties": {"nullable": True}}, {"properties": {"nullable": {}}}),
        ({"default": {"nullable": True}}, {"default": {"nullable": True}}),
    ],
)
def test_conversions(published, listed):
    assert plain_schema(published) == listed


@pytest.mark.parametrize(
    ("body", "types"),
    [
        (True, ["object", "array", "string", "number", "boolean", "null"]),
        ({"oneOf": [TEXT, {"type": "array"}]}, ["string", "array"]),
        ({"allOf": [{"title": "Thing"}, {"type": "object"}]}, "object"),
        ({"allOf": [{"type": "object"}], "nullable": True}, ["object", "null"]),
    ],
)
def test_a_body_gets_the_types_that_it_can_have(body, types):
    assert plain_schema({"properties": {"body": body}})["properties"]["body"]["type"] == types


def _schemas(inner):
    return st.fixed_dictionaries(
        {},
        optional={
            "type": st.sampled_from(["object", "array", "string", "integer"]),
            "enum": st.just(["a", 1]),
            "required": st.just(["a", "a"]),
            "properties": st.fixed_dictionaries({"a": inner}),
            "items": inner,
            **dict.fromkeys(("nullable", "readOnly"), st.booleans()),
            **dict.fromkeys(("allOf", "anyOf"), st.lists(inner, min_size=1, max_size=2)),
        },
    )


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.recursive(_schemas(st.just({})), _schemas, max_leaves=4))
def test_a_host_and_the_gateway_accept_the_same_values(published):
    listed = plain_schema(published)

    assert objections(listed) == []
    for value in (None, "a", "b", 1, [], [None], {}, {"a": None}, {"a": "a"}):
        is_accepted = find_mismatch(value, published) is None
        assert Draft202012Validator(listed).is_valid(value) == is_accepted, value
