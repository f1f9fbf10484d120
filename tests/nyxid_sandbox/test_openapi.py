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


FILE = {"type": "string", "format": "binary"}
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


@pytest.mark.parametrize(
    ("content", "chosen"),
    [
        ({FORM: {}, "application/json": {}}, "application/json"),
        ({"application/vnd.api+json": {}, "application/json": {}}, "application/json"),
        ({"*/*": {}, "text/csv": {}, FORM: {}}, "text/csv"),
        ({"application/json": {}, "application/octet-stream": {}}, "application/octet-stream"),
        ({"application/json": {}, MULTIPART: {"schema": {"properties": {"a": FILE}}}}, MULTIPART),
        ({MULTIPART: {"schema": {"type": "object"}}, "application/json": {}}, "application/json"),
        ({"application/json": {}, "*/*": {"schema": FILE}}, "*/*"),
    ],
)
def test_an_upload_is_preferred_and_then_json(content, chosen):
    paths = {"/a": {"post": {"requestBody": {"content": content}}}}

    [operation] = operations_of({"openapi": "3.0.3", "paths": paths})

    assert operation.contract["request_content_type"] == chosen


def test_a_reference_under_another_keyword_is_left():
    assert published_body([{"not": ref(1), "items": ref(1)}, FILE]) == {
        "not": ref(1),
        "items": FILE,
    }


def swagger(operation, **document):
    [published] = operations_of({"swagger": "2.0", "paths": {"/a": {"post": operation}}} | document)
    return published.contract


def body_of(contract):
    fields = ("request_content_type", "request_body_schema", "request_body_required")
    return tuple(contract[name] for name in fields)


def test_a_swagger_operation_keeps_its_parameters_as_written_and_has_no_base_path():
    page = {"name": "page", "in": "query", "type": "integer"}
    body = {"name": "b", "in": "body", "required": True, "schema": {"$ref": "#/definitions/A"}}

    contract = swagger(
        {"summary": "One", "description": "Two", "parameters": [{"$ref": "#/parameters/p"}, body]},
        basePath="/v1",
        consumes=["application/json", "text/plain"],
        parameters={"p": page},
        definitions={"A": {"type": "object"}},
    )

    assert (contract["path"], contract["parameters"]) == ("/a", [page])
    assert contract["description"] == "One\n\nTwo"
    assert body_of(contract) == ("application/json", {"type": "object"}, True)


@pytest.mark.parametrize(
    ("parameter", "consumes", "published"),
    [
        ({"in": "formData", "type": "string"}, [], (FORM, None, False)),
        ({"in": "formData", "type": "string"}, [MULTIPART, FORM], (FORM, None, False)),
        ({"in": "formData", "type": "file", "required": True}, [], (MULTIPART, None, True)),
        ({"in": "formData", "type": "file"}, ["text/csv"], ("text/csv", None, False)),
        ({"in": "body", "schema": FILE}, [], ("application/octet-stream", FILE, False)),
        ({"in": "body", "schema": FILE}, ["text/csv", "image/png"], ("image/png", FILE, False)),
        ({"in": "query"}, ["application/json"], ("application/json", None, False)),
        ({"in": "query"}, [], (None, None, False)),
    ],
)
def test_a_swagger_body(parameter, consumes, published):
    operation = {"parameters": [parameter | {"name": "a"}], "consumes": consumes}

    assert body_of(swagger(operation)) == published


@pytest.mark.parametrize(("kind", "binary"), [("file", True), ("object", False)])
def test_a_swagger_response_is_a_file_if_its_schema_says_so(kind, binary):
    operation = {"responses": {"200": {"schema": {"type": kind}}}}

    response = swagger(operation, produces=["application/json"])["response"]

    assert response == {"content_types": ["application/json"], "binary_artifact": binary}
