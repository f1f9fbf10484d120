import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nyxid_sandbox.openapi import operations_of
from nyxid_sandbox.references import MAX_INLINED_VALUES


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def published_body(schemas):
    body = {"content": {"text/plain": {}, "application/json": {"schema": ref(0)}}}
    [operation] = operations_of(
        {
            "openapi": "3.0.3",
            "paths": {"/things": {"post": {"requestBody": body}}},
            "components": {"schemas": {str(name): each for name, each in enumerate(schemas)}},
        }
    )
    return operation.contract["request_body_schema"]


def test_an_operations_parameter_replaces_the_paths():
    shared = [{"name": "id", "in": "path"}, {"name": "page", "in": "query"}]
    own = [{"name": "page", "in": "query", "required": True}]
    paths = {"/things/{id}": {"parameters": shared, "get": {"parameters": own}}}

    [operation] = operations_of({"openapi": "3.0.3", "paths": paths})

    assert operation.contract["parameters"] == [shared[0], own[0]]
    assert operation.contract["name"] == "get_things_by_id"


def test_operations_that_share_an_id_are_both_kept():
    paths = {path: {"get": {"operationId": "repos/Get-One"}} for path in ("/a", "/b")}

    first, second = operations_of({"openapi": "3.0.3", "paths": paths})

    assert first.key != second.key
    assert first.contract["name"] == "repos_get_one"


@pytest.mark.parametrize(
    ("content", "binary"),
    [({"application/json": {}}, False), ({"image/png": {}}, True), ({}, None)],
)
def test_a_binary_response_is_marked(content, binary):
    paths = {"/a": {"get": {"responses": {"200": {"content": content}}}}}

    [operation] = operations_of({"openapi": "3.0.3", "paths": paths})

    assert operation.contract["response"]["binary_artifact"] is binary


def test_a_schema_that_refers_to_itself_keeps_the_reference():
    node = {"type": "object", "properties": {"parent": ref(0)}}

    assert published_body([node]) == node


def test_references_that_double_at_each_level_stay_bounded():
    schemas = [{"allOf": [ref(level + 1)] * 2} for level in range(40)] + [{"type": "string"}]

    assert json.dumps(published_body(schemas)).count("{") <= MAX_INLINED_VALUES


@given(st.lists(st.lists(st.integers(0, 5), max_size=2), min_size=6, max_size=6))
def test_a_reference_is_left_exactly_when_a_cycle_is_reached(graph):
    def reaches_cycle(node, trail=()):
        return node in trail or any(reaches_cycle(each, (*trail, node)) for each in graph[node])

    def assert_describes(schema, node):
        if schema != ref(node):
            assert schema["title"] == str(node)
            for child, target in zip(schema["allOf"], graph[node], strict=True):
                assert_describes(child, target)

    schema = published_body(
        {"title": str(node), "allOf": [ref(each) for each in targets]}
        for node, targets in enumerate(graph)
    )

    assert_describes(schema, 0)
    assert ("$ref" in json.dumps(schema)) == reaches_cycle(0)
