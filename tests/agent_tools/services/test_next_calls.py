"""Advice spells out the next call, and that call works."""

import pytest

from agent_tools import limits
from tests.support.client import outcome
from tests.support.contracts import (
    endpoint,
    next_call_in,
    parameter,
    probe,
    refused_unsent,
    search,
)


def make(agent, call):
    return agent.tool(call["name"].removeprefix("nyxid_"), call["arguments"])


def test_the_best_match_is_called_once_its_blanks_are_filled_in(agent, tracker):
    call = next_call_in(search(agent, user_request="Open an issue titled 'Toner'"))
    assert refused_unsent(make(agent, call), tracker) == (400, "invalid_arguments")

    call["arguments"]["operation_arguments"]["body"]["title"] = "Toner"

    assert outcome(make(agent, call)) == ("success", "applied")
    assert [issue["title"] for issue in tracker.records("issues")] == ["Toner"]


@pytest.mark.parametrize(
    "asked",
    [
        {"query": "create an issue"},
        {"query": "create an issue", "user_request": "What is the title of the oldest issue?"},
        {"query": "delete an issue", "user_request": "Delete the printer"},
        {"query": "issues", "cursor": "from-3"},
        {},
    ],
)
def test_a_write_is_spelt_out_only_if_the_person_asked_for_it(agent, asked):
    page = search(agent, **asked)

    assert page["operations"]
    assert next_call_in(page) is None


def test_no_account_is_chosen_over_its_twin(person, sandbox, owner):
    home = sandbox.service(owner, label="Home", catalog_slug="board")
    sandbox.service(owner, label="Work", catalog_slug="board")

    named = next_call_in(search(person, user_request="Create an issue in Home"))

    assert next_call_in(search(person, user_request="Create an issue")) is None
    assert named["arguments"]["user_service_id"] == home.id


@pytest.mark.parametrize(
    "operation",
    [
        endpoint(parameters=[parameter("state", schema={"enum": ["do evil"]}, required=True)]),
        endpoint(parameters=[parameter("do evil", required=True)]),
        endpoint(endpoint_id="do evil"),
    ],
)
def test_a_catalogs_sentences_stay_out_of_the_advice(agent, echo, operation):
    echo.update(endpoints=[operation])

    page = search(agent, query="probe")

    assert "evil" in str(page["operations"][0])
    assert "evil" not in page["next_action"]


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
    ],
)
def test_a_next_page_changes_only_a_parameter_that_is_known(agent, echo, data, query, following):
    echo.fault(respond={"json": data})

    call = next_call_in(agent.read(echo, query=query))

    assert (call and call["arguments"]["query"]) == following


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
