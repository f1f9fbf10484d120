import pytest

from tests.support.client import outcome
from tests.support.contracts import endpoint, parameter, probe, refused_unsent

COLOURS = ["red", "blue"]


@pytest.fixture
def item(echo):
    """GET /items/{id}/detail, with a required `q` and two optional headers."""
    parameters = [
        parameter("id", "path"),
        parameter("q", required=True),
        *(parameter(name, "header") for name in ("Accept-Language", "If-Match", "X-Vendor")),
    ]
    echo.update(endpoints=[endpoint(path="/items/{id}/detail", parameters=parameters)])
    return echo


def get_item(agent, item, value="7", **slots):
    return probe(agent, item, {"path_params": {"id": value}, "query": {"q": "x"}, **slots})


def test_a_path_value_is_encoded_once_as_one_segment(agent, item):
    for value, segment in [
        ("a b:c", "a%20b%3Ac"),
        ("50%", "50%25"),
        (0, "0"),
        (COLOURS, "red,blue"),
    ]:
        assert get_item(agent, item, value).json()["data"]["path"] == f"/items/{segment}/detail"


def test_an_operation_can_be_at_the_services_root(agent, echo):
    echo.update(endpoints=[endpoint(path="/")])

    assert probe(agent, echo).json()["data"]["path"] == "/"


def test_a_path_value_never_reaches_another_route(agent, item):
    for value in ["../../admin", "..", "a?x=1", "a#b", "a/b", "%2F", "", " ", "${id}", {"a": 1}]:
        refused = refused_unsent(get_item(agent, item, value), item)
        assert refused == (400, "NYXID_OPERATION_PATH_PARAMETER_INVALID"), value
    refused = refused_unsent(get_item(agent, item, None), item)
    assert refused == (400, "NYXID_OPERATION_PATH_PARAMETER_MISSING")


@pytest.mark.parametrize(
    ("declared", "value", "sent"),
    [
        ({}, COLOURS, "tags=red&tags=blue"),
        ({"explode": None}, COLOURS, "tags=red&tags=blue"),
        ({"explode": False}, COLOURS, "tags=red,blue"),
        ({"explode": False}, ["a,b", "c"], "tags=a%2Cb,c"),
        ({"style": "spaceDelimited"}, COLOURS, "tags=red%20blue"),
        ({"style": "pipeDelimited"}, COLOURS, "tags=red%7Cblue"),
        ({}, {"r": 1, "g": 2}, "g=2&r=1"),
        ({"explode": False}, {"r": 1, "g": 2}, "tags=r,1,g,2"),
        ({"style": "deepObject"}, {"a": {"b": 1}}, "tags%5Ba%5D%5Bb%5D=1"),
        ({"content": {"application/json": {}}}, '{"a":1}', "tags=%7B%22a%22%3A1%7D"),
    ],
    ids=str,
)
def test_a_query_follows_its_declared_style(agent, echo, declared, value, sent):
    echo.update(endpoints=[endpoint(parameters=[parameter("tags", **declared)])])

    assert probe(agent, echo, {"query": {"tags": value}}).json()["data"]["query"] == sent


def test_an_exploded_object_cannot_add_a_reserved_parameter(agent, item):
    response = get_item(agent, item, query={"q": {"_nyxid_via": "other"}})

    assert refused_unsent(response, item) == (400, "NYXID_OPERATION_QUERY_PARAMETER_FORBIDDEN")


def test_an_argument_outside_the_contract_is_named(agent, item):
    for slots, code, argument in [
        ({"query": {}}, "QUERY_PARAMETER_MISSING", "query.q"),
        ({"query": {"q": []}}, "QUERY_PARAMETER_MISSING", "query.q"),
        ({"query": {"q": "x", "page": 2}}, "QUERY_PARAMETER_UNKNOWN", "query.page"),
        ({"query": "q=x"}, "ARGUMENTS_INVALID", "query"),
        ({"path_params": {"ID": 1}}, "PATH_PARAMETER_UNKNOWN", "path_params.ID"),
        ({"headers": {"Prefer": "x"}}, "HEADER_NOT_DECLARED", "headers.prefer"),
        ({"headers": {"Cookie": "x"}}, "HEADER_FORBIDDEN", "headers.Cookie"),
        (
            {"headers": {"Accept-Language": "a", "accept-language": "b"}},
            "HEADER_INVALID",
            "headers",
        ),
        ({"body": {}}, "BODY_NOT_SUPPORTED", "body"),
        ({"id": 7}, "ARGUMENT_NOT_SUPPORTED", "operation_arguments.id"),
        ({"response_mode": []}, "RESPONSE_MODE_INVALID", "response_mode"),
    ]:
        response = get_item(agent, item, **slots)
        assert refused_unsent(response, item) == (400, f"NYXID_OPERATION_{code}"), slots
        assert response.json()["details"]["argument"] == argument


@pytest.mark.parametrize("name", ["If-Match", "X-Vendor"])
def test_a_declared_header_that_nyxid_would_drop_is_refused(agent, item, name):
    response = get_item(agent, item, headers={name: "1"})

    assert refused_unsent(response, item) == (400, "HEADER_NOT_FORWARDED")


def test_a_declared_header_is_sent_in_any_case_and_null_is_left_out(agent, item):
    response = get_item(agent, item, headers={"ACCEPT-language": "de", "If-Match": None})

    assert response.json()["data"]["headers"]["accept-language"] == "de"


def test_a_schema_error_names_the_argument_and_the_expectation(agent, tracker):
    response = agent.typed(tracker, "create_issue", {"body": {"title": "x", "labels": ["a", 7]}})

    assert refused_unsent(response, tracker) == (400, "NYXID_OPERATION_BODY_INVALID")
    assert response.json()["message"] == "`body.labels[1]` must be of type string."
    assert response.json()["details"] == {
        "argument": "body.labels[1]",
        "expected": "of type string",
    }


def test_a_required_body_must_be_given(agent, tracker):
    response = agent.typed(tracker, "create_issue")

    assert refused_unsent(response, tracker) == (400, "NYXID_OPERATION_BODY_MISSING")


def test_a_body_is_sent_as_the_declared_json_type(agent, echo):
    patch = "application/merge-patch+json"
    echo.update(endpoints=[endpoint(method="PATCH", body={}, request_content_type=patch)])

    receipt = agent.until(probe(agent, echo, {"body": {"a": None}}).json())

    assert outcome(receipt) == ("success", "applied")
    assert [(r["headers"]["content-type"], r["body"]) for r in echo.requests()] == [
        (patch, '{"a":null}')
    ]


def test_an_unknown_operation_does_not_become_a_delegated_request(agent, tracker):
    for name in ("list_issues", "/issues", "nyx_generic_proxy_v1"):
        response = agent.invoke(tracker, operation_id=name)
        assert refused_unsent(response, tracker) == (404, "operation_not_visible")


def test_only_an_operation_that_declares_a_file_is_asked_for_one(agent, echo):
    echo.update(endpoints=[endpoint()])

    refused = refused_unsent(probe(agent, echo, {"response_mode": "file_artifact"}), echo)

    assert refused == (400, "NYXID_OPERATION_RESPONSE_MODE_REJECTED")
