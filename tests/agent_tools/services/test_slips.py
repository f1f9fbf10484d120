"""Slips that small models make: mended where nothing is left to guess, and else explained."""

import json
from uuid import uuid4

import pytest

from tests.support.client import outcome
from tests.support.contracts import codes, refused_unsent

CLOSED = {"state": "closed"}
FIRST = {"path_params": {"id": 1}}


@pytest.mark.parametrize(
    ("inside", "beside"),
    [
        ({"id": 1, "state": "closed"}, {}),
        ({"id": 1, "body": CLOSED}, {}),
        (FIRST, {"body": CLOSED, "query": {}, "headers": {}}),
        (FIRST | {"body": CLOSED}, {"body": CLOSED}),
        (FIRST | CLOSED, {"method": "patch", "relative_path": "/issues/{id}"}),
        (FIRST | CLOSED, {"method": "PATCH", "relative_path": "/issues/1"}),
    ],
)
def test_a_value_with_one_possible_place_is_put_there(agent, tracker, inside, beside):
    agent.write(tracker)

    response = agent.typed(tracker, "update_issue", inside, **beside)

    assert outcome(response) == ("success", "applied")
    (sent,) = tracker.requests("PATCH")
    assert (sent["path"], json.loads(sent["body"])) == ("/issues/1", CLOSED)


@pytest.mark.parametrize(
    ("inside", "beside", "cause"),
    [
        (FIRST | CLOSED | {"id": 2}, {}, "operation_arguments.id"),
        (FIRST | CLOSED | {"colour": "red"}, {}, "operation_arguments.colour"),
        (FIRST | {"body": CLOSED}, {"body": {"state": "open"}}, "given twice"),
        (FIRST | CLOSED, {"method": "DELETE"}, "PATCH /issues/{id}"),
        (FIRST | CLOSED, {"relative_path": "/issues/2"}, "PATCH /issues/{id}"),
        (CLOSED, {"relative_path": "/issues/1"}, "PATCH /issues/{id}"),
    ],
)
def test_what_could_mean_two_things_is_refused(agent, tracker, inside, beside, cause):
    response = agent.typed(tracker, "update_issue", inside, **beside)

    assert refused_unsent(response, tracker)[0] == 400
    assert cause in response.json()["message"]


@pytest.mark.parametrize("body", ["Hi", '{"body": "Hi"}'])
def test_text_goes_into_a_field_that_is_named_body(agent, tracker, body):
    response = agent.typed(tracker, "create_issue", {"title": "A", "body": body})

    sent = [json.loads(each["body"]) for each in tracker.requests("POST")]
    assert (response.status_code, sent) == (
        (200, [{"title": "A", "body": "Hi"}]) if body == "Hi" else (400, [])
    )


def test_a_name_that_is_declared_twice_is_not_placed(api, sandbox, owner):
    body = {"content": {"application/json": {"schema": {"properties": {"name": {}}}}}}
    parameters = [{"name": "name", "in": "query", "schema": {"type": "string"}}]
    operation = {"operationId": "rename", "parameters": parameters, "requestBody": body}
    described = {"openapi": "3.0.3", "paths": {"/things": {"post": operation}}}
    service = sandbox.service(owner, "echo", openapi=described)

    response = api(sandbox.key(owner, [service])).typed(service, "rename", {"name": "New"})

    assert refused_unsent(response, service) == (400, "NYXID_OPERATION_ARGUMENT_NOT_SUPPORTED")


def test_a_search_takes_a_name_for_a_hint_but_not_an_id_that_is_gone(agent, tracker):
    def search(account):
        return agent.tool("search_operations", {"query": "get issue", "user_service_id": account})

    page = search("my_tracker").json()

    assert page["operations"][0]["operation_id"] == tracker.operation_id("get_issue")
    assert codes(page)[0] == "SEARCHED_ALL_ACCOUNTS"
    assert refused_unsent(search(str(uuid4())), tracker) == (404, "operation_not_visible")


def test_only_an_empty_body_is_dropped_from_a_get(agent, tracker):
    def get(body):
        return agent.invoke(tracker, method="GET", relative_path="/issues", body=body)

    assert refused_unsent(get({"state": "open"}), tracker) == (400, "raw_request_invalid")
    assert get({}).json()["status"] == "succeeded"
    assert [sent["body"] for sent in tracker.requests()] == [""]
