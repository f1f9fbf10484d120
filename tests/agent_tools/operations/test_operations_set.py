"""One opaque tool for each operation."""

import json
import re

import pytest

from connected_services import limits
from tests.support.client import outcome, refusal
from tests.support.pages import site, site_server, visit  # noqa: F401

SET = "/api/tools/operations"


def offered(agent, **narrowing):
    return agent.get(SET, params=narrowing).raise_for_status().json()


def only_tool(agent, service, query):
    (tool,) = offered(agent, service=service.id, query=query)["tools"]
    return tool


def description_of(*paths, **operation):
    described = {"responses": {"200": {"description": "OK"}}, **operation}
    routes = {path: {"get": described} for path in paths}
    return {"openapi": "3.0.0", "info": {"title": "Things", "version": "1"}, "paths": routes}


def test_every_operation_but_delete_is_a_tool_that_takes_only_its_arguments(agent, tracker):
    listed = offered(agent)

    assert len(listed["tools"]) == len(tracker.operation_ids) - 1
    assert all(re.fullmatch(r"nyxop_[0-9a-f]{48}", tool["name"]) for tool in listed["tools"])
    slots = {slot for tool in listed["tools"] for slot in tool["input_schema"]["properties"]}
    assert slots == {"path_params", "query", "body"}
    counts = {found["code"]: found["count"] for found in listed["diagnostics"]}
    assert counts == {"DESTRUCTIVE_NOT_OFFERED": 1, "GENERIC_PROXY_REJECTED": 1}


def test_neither_the_list_nor_a_result_leaks_an_id_or_slug(api, sandbox, owner):
    parameter = {"name": "q", "in": "query", "description": "Searches Acme-Prod.", "schema": {}}
    description = description_of("/things", summary="Things of ACME-PROD", parameters=[parameter])
    service = sandbox.service(owner, "echo", "acme-prod", "My acme-prod", openapi=description)
    service.fault(respond={"status": 200, "json": []})
    agent = api(sandbox.key(owner, services=[service]))

    listed = offered(agent)
    result = agent.post(f"{SET}/{listed['tools'][0]['name']}", json={}).json()

    assert listed["tools"][0]["description"].startswith("Connected service: ")
    assert result["status"] == "succeeded"
    shown = json.dumps([listed, result]).lower()
    for selector in (service.id, service.slug, *service.operation_ids.values()):
        assert selector not in shown


def test_a_schema_loses_each_note_that_leaks_and_none_of_its_values(api, sandbox, owner):
    contract = {"type": "object", "enum": [{"title": "acme-prod"}], "title": "Page"}
    notes = {
        "example": {"for": "acme-prod"},
        "$comment": "For acme-prod",
        "x-docs": "acme-prod/q",
        "externalDocs": {"url": "acme-prod"},
    }
    body = {"content": {"application/json": {"schema": contract | notes}}}
    description = description_of("/things", requestBody=body)
    description["paths"]["/things"]["post"] = description["paths"]["/things"].pop("get")
    service = sandbox.service(owner, "echo", "acme-prod", openapi=description)

    (tool,) = offered(api(sandbox.key(owner, services=[service])))["tools"]

    assert tool["input_schema"]["properties"]["body"] == contract


def test_tools_that_a_model_cannot_tell_apart_are_reported(api, sandbox, owner):
    things = description_of("/things", summary="List things")
    accounts = [sandbox.service(owner, "echo", s, s, openapi=things) for s in ("acme", "globex")]
    agent = api(sandbox.key(owner, services=accounts))

    (warning,) = offered(agent)["diagnostics"]
    assert (warning["code"], warning["count"]) == ("TOOLS_LOOK_ALIKE", 2)
    accounts[0].update(label="Work")
    assert "diagnostics" not in offered(agent)


def test_a_blank_service_narrows_nothing(agent, tracker):
    assert offered(agent, service="") == offered(agent)


def test_two_accounts_of_one_service_stay_two(api, sandbox, owner, tracker):
    other = sandbox.service(owner, catalog_slug=tracker.catalog_slug)
    agent = api(sandbox.key(owner, services=[tracker, other]))
    first, second = (only_tool(agent, each, "search newest") for each in (tracker, other))

    assert first["name"] != second["name"]
    assert agent.post(f"{SET}/{second['name']}", json={}).json()["status"] == "succeeded"
    assert (len(tracker.requests()), len(other.requests())) == (0, 1)


def test_a_write_waits_for_a_person_even_where_a_rule_allows_it(agent, person, tracker):
    person.add_rule("allow")
    path = f"{SET}/{only_tool(agent, tracker, 'create_issue')['name']}"
    request = {"json": {"body": {"title": "Fix it"}}, "headers": {"Idempotency-Key": "once"}}

    asked = agent.post(path, **request).json()
    assert outcome(asked) == ("approval_required", "not_started")
    assert f"GET /api/calls/{asked['call_id']}" in asked["next_action"]
    assert tracker.requests() == []

    person.decide(asked).raise_for_status()
    assert outcome(agent.until(asked)) == ("success", "applied")
    assert agent.post(path, **request).json()["call_id"] == asked["call_id"]
    assert len(tracker.requests()) == 1


def test_a_tool_answers_only_its_own_caller_and_set_and_takes_no_selector(
    agent, outsider, tracker, echo
):
    name = only_tool(agent, tracker, "search newest")["name"]

    assert refusal(outsider.post(f"{SET}/{name}", json={})) == (404, "TOOL_NOT_FOUND")
    assert refusal(agent.post(f"/api/tools/services/{name}", json={})) == (404, "TOOL_NOT_FOUND")
    assert refusal(agent.post(f"{SET}/nyxid_invoke_operation", json={})) == (404, "TOOL_NOT_FOUND")
    redirected = agent.post(f"{SET}/{name}", json={"user_service_id": echo.id})
    assert refusal(redirected) == (400, "invalid_arguments")
    assert tracker.proxy_requests() == echo.proxy_requests() == []


def test_only_a_change_to_its_own_contract_retires_a_name(agent, echo):
    echo.update(openapi=description_of("/things"))
    path = f"{SET}/{only_tool(agent, echo, '/things')['name']}"

    echo.update(openapi=description_of("/things", "/others"))
    assert agent.post(path, json={}).json()["status"] == "succeeded"

    echo.update(openapi=description_of("/things", parameters=[{"name": "q", "in": "query"}]))
    assert refusal(agent.post(path, json={})) == (404, "TOOL_NOT_FOUND")
    assert len(echo.requests()) == 1


@pytest.mark.past_limit("OPERATION_TOOLS", "OPERATION_TOOL_BYTES")
@pytest.mark.parametrize(
    ("count", "words"), [(limits.OPERATION_TOOLS + 1, 1), (100, 300)], ids=["tools", "bytes"]
)
def test_over_its_budget_it_refuses_until_it_is_narrowed(agent, echo, count, words):
    parameter = {"name": "q", "in": "query", "description": "word " * words}
    echo.update(
        openapi=description_of(*(f"/things/{n}/x" for n in range(count)), parameters=[parameter])
    )

    assert refusal(agent.get(SET, params={"service": echo.slug})) == (400, "CatalogOverBudget")
    assert len(offered(agent, service=echo.slug, query="/things/7/")["tools"]) == 1


@pytest.mark.parametrize(
    ("route", "code"),
    [("/keys", "NYXID_SERVICE_INVENTORY_FAILED"), ("/mcp/config", "operation_source_unavailable")],
)
def test_when_discovery_fails_the_set_is_empty_and_says_why(agent, sandbox, owner, route, code):
    sandbox.fault(owner, route, status=500, text="Down")

    listed = offered(agent)

    assert (listed["tools"], [found["code"] for found in listed["diagnostics"]]) == ([], [code])


def test_a_person_is_told_the_account_that_the_model_is_not(
    visit,  # noqa: F811
    api,
    person,
    sandbox,
    owner,
):
    service = sandbox.service(owner, slug="acme-prod", label="My acme-prod", catalog_slug="acme")
    service.fault(respond={"status": 500, "json": {}})
    agent = api(sandbox.key(owner, services=[service]))
    path = f"{SET}/{only_tool(agent, service, 'create_issue')['name']}"
    asked = agent.post(path, json={"body": {"title": "Fix it"}}).json()
    person.decide(asked).raise_for_status()

    receipt, browser = agent.until(asked), visit(owner)

    assert (receipt["status"], "acme-prod" in json.dumps(receipt)) == ("uncertain", False)
    for page in ("/admin/", "/admin/connected_services/call/"):
        text = browser.read_page(page)
        assert ("acme-prod" in text, "Connected service<" in text) == (True, False)


def test_a_read_that_is_too_large_gets_advice_that_this_set_can_follow(agent, echo):
    echo.update(openapi=description_of("/things"))
    echo.fault(respond={"status": 200, "json": ["x" * limits.PROJECTION_BYTES]})

    result = agent.post(f"{SET}/{only_tool(agent, echo, '/things')['name']}", json={}).json()
    again = agent.get(f"/api/calls/{result['call_id']}").json()

    for seen in (result, again):
        assert (seen["status"], seen["data"]) == ("retry_required", None)
        assert "`select`" not in json.dumps(seen)
    assert result["retry_hints"]["operation_path_template"] is None
