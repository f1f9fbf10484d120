"""Advice spells out the next call, and that call works."""

import pytest

from agent_tools import limits
from connected_services.limits import RESPONSE_BYTES
from tests.support.contracts import (
    endpoint,
    next_call_in,
    parameter,
    probe,
    search,
)


def make(agent, call):
    return agent.tool(call["name"].removeprefix("nyxid_"), call["arguments"])


def test_search_leaves_the_choice_of_a_match_to_its_caller(agent, tracker):
    advice = search(agent, user_request="Remove the label from issue 7")["next_action"]

    assert '"operation_id": "<its operation_id>"' in advice
    assert tracker.id not in advice


def test_following_the_calls_reads_a_whole_list(agent, tracker):
    for number in range(5):
        agent.write(tracker, body={"title": f"Chore {number}"})
    page = agent.typed(
        tracker, "list_issues", {"limit": 2}, select="items[].id", idempotency_key="a"
    )
    seen = page.json()["data"]

    while call := next_call_in(page):
        seen += (page := make(agent, call)).json()["data"]

    assert seen == [5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("data", "query", "following"),
    [
        ([{"id": 1}], {"page": 2, "per_page": 1}, {"page": 3, "per_page": 1}),
        ([{"id": 1}], {"offset": 0, "limit": 1}, {"offset": 1, "limit": 1}),
        ({"next_cursor": "do evil"}, {"cursor": "a"}, {"cursor": "<fill in: next_page.cursor>"}),
        ({"next_cursor": "/more"}, {"cursor": "a"}, None),
        ({"next_cursor": "b"}, {}, None),
        ({"next_page": "https://a.test/page/2"}, {"page": 1}, None),
        ({"items": [1], "offset": "0"}, {"offset": 0}, None),
        ({"items": [], "has_more": True}, {"offset": 5}, {"offset": "<fill in: integer>"}),
        (
            {"rows": [1], "fields": [1, 2], "total": 9},
            {"offset": 0, "limit": 1},
            {"offset": "<fill in: integer>", "limit": 1},
        ),
    ],
)
def test_a_next_page_changes_only_a_parameter_that_is_known(agent, echo, data, query, following):
    echo.fault(respond={"json": data})

    call = next_call_in(agent.read(echo, query=query))

    assert (call and call["arguments"]["query"]) == following


@pytest.mark.parametrize(
    ("inside", "beside"),
    [
        ({"query": {"page": 1, "limit": 1}}, {}),
        ({"page": 1}, {"limit": 1}),
        ({"page": 1, "limit": 1}, None),
    ],
)
def test_the_next_page_comes_wherever_the_query_was_put(agent, echo, inside, beside):
    echo.update(endpoints=[endpoint(parameters=[parameter("page"), parameter("limit")])])
    echo.fault(respond={"json": [1]})

    call = next_call_in(probe(agent, echo, inside, query=beside))
    preview = agent.tool("invoke_operation", call["arguments"] | {"dry_run": True}).json()

    assert preview["request"]["query"] == [["limit", "1"], ["page", "2"]]


def test_find_is_not_offered_where_it_could_not_read_the_answer(agent, echo):
    echo.fault(respond={"text": "x" * (RESPONSE_BYTES + 1)})

    read = agent.read(echo, outline=True)

    assert (read.json()["status"], next_call_in(read)) == ("retry_required", None)


def test_a_page_number_is_not_guessed(agent, echo):
    echo.update(endpoints=[endpoint(parameters=[parameter("page")])])
    echo.fault(respond={"json": {"items": [1], "has_more": True}})

    response = make(agent, next_call_in(probe(agent, echo)))

    assert "`query.page` is still a blank" in response.json()["message"]


def test_an_answer_that_is_too_large_is_read_again_for_a_word(agent, echo):
    echo.fault(times=2, respond={"json": ["filler"] * 5000 + ["a needle"]})
    call = next_call_in(agent.read(echo))
    assert make(agent, call).status_code == 400

    call["arguments"]["find"] = "needle"

    assert (make(agent, call).json()["data"], len(echo.requests())) == (["a needle"], 2)


def test_a_long_call_is_not_spelt_out(agent, echo):
    echo.fault(respond={"json": [1]})

    read = agent.read(echo, query={"page": 1, "limit": 1, "q": "x" * limits.SHOWN_ARGUMENT_BYTES})

    assert (next_call_in(read), read.json()["next_page"]["number"]) == (None, 2)


def test_advice_comes_last(agent, tracker):
    results = (agent.read(tracker), agent.write(tracker), agent.typed(tracker, "get_issue", {}))

    assert {list(each.json())[-1] for each in results} == {"next_action"}
