"""`from_base64` and `find_text`, which only `select` has."""

import base64

import pytest

from connected_services import expressions, limits
from connected_services.expressions import FOR_SELECT, ExpressionError
from tests.support.client import refusal


def select(expression, data):
    return expressions.evaluate(expression, data, FOR_SELECT)


def test_one_read_searches_a_large_encoded_file(agent, echo):
    text = "filler line\n" * 16_000 + "Timeout = 30\r\nend"
    echo.fault(respond={"json": {"content": base64.encodebytes(text.encode()).decode()}})

    read = agent.read(
        echo, select="find_text(from_base64(content), 'timeout')[].[line, offset, text]"
    ).json()

    assert read["data"] == [[16_001, text.index("Timeout"), "Timeout = 30"]]
    assert (read["next_action"], len(echo.requests())) == (None, 1)


@pytest.mark.parametrize("encoded", ["5paHPz8+Pg==", "5paHPz8-Pg", "5paH\r\nPz8+\nPg==\n"])
def test_every_usual_spelling_of_base64_is_decoded(encoded):
    assert select("from_base64(@)", encoded) == "文??>>"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("no, not this", "not base64"),
        ("QQ==QQ==", "not base64"),
        ("QUJDR", "not base64"),
        ("文", "not base64"),
        ("/9j/4A==", "not UTF-8"),
        (None, "wrong arguments"),
    ],
)
def test_what_is_not_encoded_text_fails_the_select(agent, echo, content, reason):
    echo.fault(respond={"json": {"content": content}})

    read = agent.read(echo, select="from_base64(content)").json()

    assert (read["error_code"], read["data"]) == ("SELECT_FAILED", None)
    assert reason in read["error_message"]


def test_a_search_is_literal_and_its_offsets_are_those_of_the_text():
    assert select("find_text(@, 'A.*')[].[line, offset]", "İß a.*\n\nabc A.*a.*") == [
        [1, 3],
        [3, 12],
        [3, 15],
    ]
    assert select("find_text(@, 'x')", "abc") == []


@pytest.mark.past_limit("MATCH_CONTEXT_CHARS")
def test_a_long_line_shows_where_it_goes_on():
    side = "." * limits.MATCH_CONTEXT_CHARS

    found = select("find_text(@, 'x')[].text", f"{side}x{side}\r\n.{side}x{side}.")

    assert found == [f"{side}x{side}", f"…{side}x{side}…"]


@pytest.mark.past_limit("TEXT_MATCHES", "FOUND_TEXT_CHARS")
def test_a_search_fails_rather_than_drop_a_match():
    assert select("length(find_text(@, 'a'))", "a" * limits.TEXT_MATCHES) == limits.TEXT_MATCHES
    with pytest.raises(ExpressionError, match=f"has {limits.TEXT_MATCHES + 1} matches"):
        select("find_text(@, 'a')", "a" * (limits.TEXT_MATCHES + 1))
    for wanted in ("", "a" * (limits.FOUND_TEXT_CHARS + 1)):
        with pytest.raises(ExpressionError, match="looks for 1 to"):
            select(f"find_text(@, '{wanted}')", "a")


def test_matches_count_as_steps():
    with pytest.raises(ExpressionError, match="steps"):
        select("[].find_text(@, 'a')", ["a" * limits.TEXT_MATCHES] * 100)


@pytest.mark.parametrize(
    "when", ["from_base64(body.a) == 'x'", "length(find_text(body.a, 'x')) > `0`"]
)
def test_rules_and_workflows_have_neither(person, when):
    response = person.post("/api/policy-rules", json={"decision": "deny", "when": when})

    assert refusal(response) == (400, "invalid_arguments")
    assert "there is no function" in response.json()["message"]
    with pytest.raises(ExpressionError):
        expressions.evaluate(when, {"body": {"a": "eA=="}})
