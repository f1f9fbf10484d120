"""Slips in a tool's own arguments."""

import pytest

from connected_services import limits
from tests.support.client import refusal
from tests.support.contracts import refused_unsent, search
from tests.support.studio import ok
from workflows.limits import CAPABILITIES_MAX


@pytest.fixture
def wide(echo):
    get = {"get": {"responses": {"200": {"description": "OK"}}}}
    paths = {f"/things/{n}": get for n in range(CAPABILITIES_MAX + 1)}
    echo.update(openapi={"openapi": "3.0.0", "info": {"title": "T"}, "paths": paths})
    return echo


@pytest.mark.past_limit("SEARCH_PAGE_MAX")
@pytest.mark.parametrize("limit", [limits.SEARCH_PAGE_MAX + 1, "1000", 10**30])
def test_a_limit_is_capped_and_the_cursor_leads_to_the_rest(agent, wide, limit):
    pages = [search(agent, user_service_id=wide.id, limit=limit)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(search(agent, user_service_id=wide.id, limit=limit, cursor=cursor))

    assert len(pages[0]["operations"]) == limits.SEARCH_PAGE_MAX
    paths = [each["path"] for page in pages for each in page["operations"]]
    assert len(set(paths)) == len(paths) == CAPABILITIES_MAX + 1


@pytest.mark.past_limit("CAPABILITIES_MAX")
def test_capped_capabilities_give_the_total(person, wide):
    path = "/api/tools/studio/list_external_workflow_capabilities"

    listed = ok(person.post(path, json={"max_results": "5000"}))

    assert (listed["count"], listed["total"]) == (CAPABILITIES_MAX, CAPABILITIES_MAX + 1)


def test_a_number_may_be_written_as_text(agent, tracker):
    receipt = agent.write(tracker).json()

    assert len(search(agent, limit="2")["operations"]) == 2
    for wait in ("0.5", limits.MAX_WAIT + 1):
        assert ok(agent.tool("get_call", {"call_id": receipt["call_id"], "wait": wait})) == receipt


@pytest.mark.parametrize("limit", ["", "ten", "2.5", "0", "-1", "1e1", " 2", "9" * 5000, True])
def test_what_is_no_limit_is_still_refused(agent, limit):
    response = agent.tool("search_operations", {"limit": limit})

    assert refusal(response) == (400, "invalid_arguments")
    assert response.json()["details"]["argument"] == "limit"


def test_a_tool_of_the_operations_set_still_refuses_what_does_not_fit(agent, tracker):
    narrowing = {"service": tracker.id, "query": "get_issue"}
    (tool,) = ok(agent.get("/api/tools/operations", params=narrowing))["tools"]

    for arguments in ({}, {"path_params": {"id": "one"}}, {"response_mode": "text"}):
        response = agent.post(f"/api/tools/operations/{tool['name']}", json=arguments)
        assert refused_unsent(response, tracker) == (400, "invalid_arguments")
