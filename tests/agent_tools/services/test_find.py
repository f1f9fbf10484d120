"""`find` keeps the parts of an answer that hold a word."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connected_services import expressions, limits
from tests.support.contracts import refused_unsent

FILE = "filler line\n" * 5000 + "Timeout = 30\n"
LINE = {"line": 5001, "offset": FILE.index("Timeout"), "text": "Timeout = 30"}
ITEMS = [{"id": 1, "timeout": 5}, {"id": 2, "labels": [{"name": "A TIMEOUT"}]}]


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ({"text": FILE}, [LINE]),
        (
            {"json": {"encoding": "base64", "content": base64.b64encode(FILE.encode()).decode()}},
            {"content": [LINE]},
        ),
        ({"json": ITEMS}, ITEMS[1:]),
        (
            {"json": {"a": ITEMS, "b": {"c": ITEMS}, "d": [1]}},
            {"a": ITEMS[1:], "b": {"c": ITEMS[1:]}},
        ),
        (
            {"json": {"db": {"timeout": 0, "why": "timeouts", "port": 1}}},
            {"db": {"timeout": 0, "why": "timeouts"}},
        ),
        ({"json": {"port": 1}}, []),
    ],
    ids=["text", "encoded file", "list", "several lists", "settings", "nothing"],
)
def test_what_holds_the_word_is_kept(agent, echo, answer, found):
    echo.fault(respond=answer)

    read = agent.read(echo, find="timeout").json()

    assert (read["data"], len(echo.requests())) == (found, 1)
    assert ("picked nothing" in (read["next_action"] or "")) == (not found)


def test_select_picks_from_what_was_found_and_the_answer_is_kept(agent, echo):
    echo.fault(respond={"json": ITEMS})

    first = agent.read(echo, find="timeout", select="[].id").json()
    again = agent.tool("invoke_operation", {"from_call": first["call_id"], "find": "5"}).json()

    assert (first["data"], again["data"], len(echo.requests())) == ([2], ITEMS[:1], 1)


def test_a_write_takes_no_find(agent, tracker):
    assert refused_unsent(agent.write(tracker, find="id"), tracker)[0] == 400


def test_all_texts_share_one_allowance_of_matches(agent, echo):
    echo.fault(respond={"json": dict.fromkeys("xy", "a" * (limits.TEXT_MATCHES // 2 + 1))})

    assert agent.read(echo, find="a").json()["error_code"] == "SELECT_FAILED"


@given(st.text(st.sampled_from("`\\'\"|@ é") | st.characters()))
def test_any_word_stays_text_in_the_expression(word):
    assert expressions.evaluate(expressions.literal(word), None) == word


def encoded(content):
    return {"encoding": "base64", "content": base64.b64encode(content).decode()}


@pytest.mark.parametrize(
    ("data", "found"),
    [
        ([encoded(b"an item"), encoded(b"other")], [encoded(b"an item")]),
        (encoded(b"\xff\xd8") | {"name": "item.jpg"}, {"name": "item.jpg"}),
        ({"items": [{"id": 1}], "total": 1}, {"items": []}),
        ({"item_ids": [1, 2]}, {"item_ids": [1, 2]}),
    ],
)
def test_files_and_lists_are_found_by_what_they_hold(data, found):
    assert expressions.evaluate("find(@, 'item')", data, expressions.FOR_SELECT) == found
