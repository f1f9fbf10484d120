"""The `operations` set takes and gives what any typed call does."""

import pytest
from jsonschema import Draft202012Validator

from tests.support.client import outcome
from tests.support.contracts import endpoint, parameter
from tests.support.strict_host import objections
from tests.support.studio import ok

SET = "/api/tools/operations"
BINARY = {"type": "string", "format": "binary"}
FILE = {"$file": {"name": "a.txt", "text": "Hello"}}


def tool_for(agent, service, published):
    service.update(endpoints=[published])
    (tool,) = ok(agent.get(SET, params={"service": service.id}))["tools"]
    return f"{SET}/{tool['name']}", tool["input_schema"]


@pytest.mark.parametrize(
    ("content_type", "schema", "body"),
    [
        ("multipart/form-data", {"properties": {"file": BINARY}}, {"file": FILE}),
        ("multipart/form-data", {"properties": {"all": {"items": BINARY}}}, {"all": [FILE]}),
        ("application/octet-stream", BINARY, FILE),
        ("application/xml", {"type": "object"}, "<note/>"),
        ("application/json", {"properties": {"data": BINARY}}, {"data": "Hello"}),
    ],
)
def test_a_body_that_fits_the_listed_schema_is_sent(
    agent, person, echo, content_type, schema, body
):
    published = endpoint(method="POST", body=schema, request_content_type=content_type)
    path, listed = tool_for(agent, echo, published)
    names = {"user_service_id": echo.id, "operation_id": "op-probe"}
    described = ok(agent.tool("describe_operation", names))

    asked = ok(agent.post(path, json={"body": body}))
    ok(person.decide(asked))

    assert (described["input_schema"], described["request_content_type"]) == (listed, content_type)
    assert objections(listed) == []
    assert Draft202012Validator(listed).is_valid({"body": body})
    assert outcome(agent.until(asked)) == ("success", "applied")
    assert len(echo.proxy_requests()) == 1


def test_a_number_in_a_query_may_be_text(agent, echo):
    published = endpoint(parameters=[parameter("limit", schema={"type": "integer"})])
    path, _ = tool_for(agent, echo, published)

    assert ok(agent.post(path, json={"query": {"limit": "20"}}))["status"] == "succeeded"
    assert len(echo.proxy_requests()) == 1


def test_an_operation_that_returns_a_file_gives_one(agent, echo):
    response = {"content_types": ["application/pdf"], "binary_artifact": True}
    path, _ = tool_for(agent, echo, endpoint(response=response))
    echo.fault(
        respond={"status": 200, "text": "%PDF", "headers": {"Content-Type": "application/pdf"}}
    )

    file = ok(agent.post(path, json={}))["file"]

    assert agent.get(f"/api/files/{file['file_id']}").content == b"%PDF"
