import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_tools.services.argument_schemas import input_schema
from connected_services import limits
from connected_services.admission.typed import build_typed
from connected_services.nyxid.operations import parse_operation
from connected_services.nyxid.schemas import KEYWORD_SHAPES, ContractError
from foundation.refusals import Refusal
from tests.support.client import refusal
from tests.support.contracts import codes, endpoint, names, parameter, probe, refused_unsent, search

UNAVAILABLE = (502, "operation_source_unavailable")
JSON_VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1.5, "", "a", "string", "object", "query", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([*KEYWORD_SHAPES, "a", "$id", "$schema", "nullable", "prefixItems"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)


def nested(depth, wrap=lambda inner: {"type": "array", "items": inner}):
    value = {"type": "string"}
    for _ in range(depth - 1):
        value = wrap(value)
    return value


def posting(schema, **fields):
    return endpoint(method="POST", body=schema, **fields)


BAD_ENTRIES = {
    "INVALID_ENDPOINT_IDENTITY": [
        "not an object",
        endpoint(endpoint_id=None),
        endpoint(method="TRACE"),
        endpoint(path="https://other.example.test/x"),
        endpoint(path="/a/../b"),
        endpoint(path="/a/%252e%252e/b"),
        endpoint(path="/a?b=1"),
        endpoint(path="/a/{undeclared}"),
        endpoint(parameters=[parameter("unused", "path")]),
    ],
    "UNSUPPORTED_PARAMETER": [
        endpoint(parameters=[parameter("session", "cookie")]),
        endpoint(parameters=[parameter("_NYXID_via")]),
        endpoint(parameters=[parameter("a"), parameter("a")]),
        endpoint(parameters=[parameter("Authorization", "header", required=True)]),
        endpoint(parameters=[parameter("X-Vendor", "header", required=True)]),
        endpoint(path="/a/{id}", parameters=[parameter("id", "path", style="matrix")]),
    ],
    "UNSUPPORTED_REQUEST_BODY": [
        endpoint(body={"type": "object"}),
        posting({}, request_content_type="a form"),
        posting({}, request_body_required="yes"),
    ],
    "UNSUPPORTED_RESPONSE": [
        endpoint(response=None),
        posting({}, response={"content_types": [], "binary_artifact": True}),
    ],
    "UNSUPPORTED_SCHEMA": [
        posting({"properties": {"parent": {"$ref": "#"}}}),
        posting(nested(limits.SCHEMA_DEPTH + 1)),
        posting({"default": nested(200, lambda inner: [inner])}),
        posting({"type": "file"}),
        posting({"type": []}),
        posting({}, execution_policy={"risk": "read_only"}),
    ],
}


@pytest.mark.parametrize("code", BAD_ENTRIES)
def test_a_bad_entry_is_dropped_alone(agent, echo, code):
    for entry in BAD_ENTRIES[code]:
        echo.update(endpoints=[entry, endpoint("sound")])

        page = search(agent, user_service_id=echo.id)

        assert (names(page), codes(page)) == (["sound"], [code]), entry
        assert refused_unsent(probe(agent, echo), echo) == (404, "operation_not_visible")
    assert agent.invoke(echo, operation_id="op-sound").json()["status"] == "succeeded"


def test_a_schema_that_refers_to_itself_is_skipped_with_a_reason(agent, echo):
    node = {"$ref": "#/components/schemas/Node"}
    body = {"content": {"application/json": {"schema": node}}}
    echo.update(
        openapi={
            "openapi": "3.0.3",
            "paths": {"/nodes": {"get": {"operationId": "list"}, "post": {"requestBody": body}}},
            "components": {"schemas": {"Node": {"properties": {"parent": node}}}},
        }
    )

    page = search(agent, user_service_id=echo.id)

    assert names(page) == ["list"]
    assert page["diagnostics"][0]["message"].startswith(f"POST /nodes of {echo.slug} cannot")
    assert "refers to itself" in page["diagnostics"][0]["message"]


def test_entries_dropped_for_one_cause_share_a_diagnostic(agent, echo):
    uploads = [posting({}, name=f"u{n}", request_content_type="picture") for n in range(30)]
    echo.update(endpoints=[*uploads, endpoint("twin"), endpoint("twin"), endpoint("sound")])

    page = search(agent, user_service_id=echo.id)

    assert names(page) == ["sound"]
    assert [(each["code"], each["count"]) for each in page["diagnostics"]] == [
        ("UNSUPPORTED_REQUEST_BODY", 30),
        ("AMBIGUOUS_ENDPOINT_IDENTITY", 2),
    ]


def test_a_schema_of_the_greatest_depth_is_enforced(agent, echo):
    echo.update(endpoints=[posting(nested(limits.SCHEMA_DEPTH))])

    response = probe(agent, echo, {"body": nested(limits.SCHEMA_DEPTH, lambda inner: [inner])})

    assert response.json()["details"]["argument"] == "body" + "[0]" * (limits.SCHEMA_DEPTH - 1)


def test_a_read_that_only_names_a_content_type_is_admitted(agent, echo):
    echo.update(endpoints=[endpoint(request_content_type="application/json")])

    assert probe(agent, echo).json()["status"] == "succeeded"


@pytest.mark.parametrize(
    ("entry", "code", "status"),
    [
        ({"service_id": "another"}, "NO_PUBLISHED_OPERATIONS", 404),
        ({"service_slug": "another"}, "NYXID_OPERATION_AUTHORITY_DRIFT", 409),
        ({"is_user_service": False}, "NO_EXACT_USER_SERVICE", 404),
        ({"is_generic_proxy": True}, "GENERIC_PROXY_REJECTED", 404),
        ({"endpoints": None}, "INVALID_SERVICE_IDENTITY", 404),
    ],
    ids=str,
)
def test_typed_calls_need_both_sources_to_agree_but_delegated_ones_do_not(
    agent, tracker, echo, entry, code, status
):
    echo.update(endpoints=[endpoint()], catalog_entry=entry)

    page, response = search(agent), probe(agent, echo)

    assert {operation["user_service_id"] for operation in page["operations"]} == {tracker.id}
    assert codes(page) == codes(response.json()["details"]) == [code]
    assert refused_unsent(response, echo)[0] == status
    assert agent.read(echo).json()["status"] == "succeeded"


def test_a_service_that_the_catalog_lists_twice_offers_nothing(agent, tracker, echo):
    echo.update(catalog_entry={"service_id": tracker.id})

    assert "AMBIGUOUS_SERVICE_IDENTITY" in codes(search(agent))
    assert refused_unsent(agent.typed(tracker, "list_issues"), tracker)[0] == 404


def test_a_401_from_the_catalog_is_reported_and_delegated_calls_go_on(
    agent, sandbox, owner, tracker
):
    rejection = {"error": "unauthorized", "error_code": 1001, "message": "Invalid credentials"}
    sandbox.fault(owner, "/mcp/config", times=None, status=401, json=rejection)

    response = agent.tool("search_operations")

    assert refusal(response) == UNAVAILABLE
    assert "401: Invalid credentials" in response.json()["message"]
    assert "relative_path" in response.json()["next_action"]
    assert refused_unsent(agent.typed(tracker, "list_issues"), tracker) == UNAVAILABLE
    assert agent.read(tracker).json()["status"] == "succeeded"


@pytest.mark.parametrize(
    "flaw",
    [{"contract_version": "2.0"}, {"catalog_digest": "sha256:XYZ"}, {"services": {}}],
    ids=str,
)
def test_a_catalog_of_another_contract_is_refused(agent, sandbox, owner, flaw):
    digest = "sha256:" + "0" * 64
    sound = {"contract_version": "1.0", "catalog_digest": digest, "user_id": "u", "services": []}
    sandbox.fault(owner, "/mcp/config", json=sound)
    sandbox.fault(owner, "/mcp/config", json=sound | flaw)

    assert agent.tool("search_operations").status_code == 200
    assert refusal(agent.tool("search_operations")) == UNAVAILABLE


def test_no_copy_of_the_catalog_outlives_a_request(agent, echo):
    for path in ("/old", "/new"):
        echo.update(endpoints=[endpoint(path=path)])
        assert probe(agent, echo).json()["data"]["path"] == path


@given(st.sampled_from(sorted(endpoint().keys() - {"endpoint_id"})), JSON_VALUES, JSON_VALUES)
def test_any_entry_is_either_admitted_or_dropped(field, junk, more):
    declared = [parameter("a") | dict.fromkeys(["style", "explode", "content"], more)]
    for entry in (posting({}) | {field: junk}, endpoint(parameters=declared)):
        try:
            operation = parse_operation(entry)
        except ContractError as error:
            assert error.code in BAD_ENTRIES  # noqa: PT017
        else:
            assert input_schema(operation)["type"] == "object"


@given(JSON_VALUES, JSON_VALUES)
def test_any_admitted_schema_either_passes_a_value_or_names_the_argument(schema, value):
    try:
        operation = parse_operation(posting({"properties": {"a": schema}}))
        assert build_typed(operation, {"body": {"a": value}}).body
    except ContractError as error:
        assert error.code == "UNSUPPORTED_SCHEMA"  # noqa: PT017
    except Refusal as error:
        assert error.details["argument"].startswith("body.a")  # noqa: PT017
