import pytest
from hypothesis import given
from hypothesis import strategies as st

from connected_services import expressions, limits
from connected_services.expressions import ExpressionError
from foundation.limits import MIB
from foundation.text import json_fits
from tests.support.contracts import refused_unsent

DATA = {"a": [{"a": 1, "b": "x"}, None, [2.5]], "b": "text"}
FUNCTIONS = ["map", "merge", "sort_by", "join", "not_null", "to_string", "substring", "max", "ceil"]
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "@", "*", "a[]", "a[::0]", "'x'", "`1`", "`{}`", "&a"]),
    lambda inner: (
        st.builds(
            str.format, st.sampled_from(["[{},{}]", "{}|{}", "{}<{}", "{}[?{}]"]), inner, inner
        )
        | st.builds(
            "{}({})".format, st.sampled_from(FUNCTIONS), st.lists(inner, max_size=3).map(",".join)
        )
    ),
    max_leaves=5,
)


@pytest.mark.past_limit("connected_services.EXPRESSION_CHARS")
@pytest.mark.parametrize(
    ("select", "reason"),
    [
        ("items[", "Incomplete expression"),
        ("$.items", "Unknown token"),
        ("first(items)", "no function first()"),
        ("length(a, b)", "takes 1 argument"),
        ("[&id]", "`&` belongs only in"),
        ("|".join(["[@,@]"] * 8), "copy its input"),
        ("a" * (limits.EXPRESSION_CHARS + 1), "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_select_that_could_never_work_is_refused_unsent(agent, echo, select, reason):
    response = agent.read(echo, select=select)

    assert refused_unsent(response, echo) == (400, "invalid_arguments")
    assert reason in response.json()["message"]


def test_functions_work_with_their_references():
    select = "join(', ', map(&to_string(n), sort_by(@, &n)))"
    expressions.check(select)

    assert expressions.evaluate(select, [{"n": 2}, {"n": 1}]) == "1, 2"
    assert expressions.evaluate("to_string(@)", {"a": "文"}) == '{"a":"文"}'


@pytest.mark.parametrize("select", ["to_string(@)", "join('', @)"])
def test_a_select_cannot_build_a_text_beyond_the_limit(select):
    with pytest.raises(ExpressionError, match="builds a text"):
        expressions.evaluate(select, ["x" * MIB] * 5)


@pytest.mark.parametrize("data", [["x"] * 2000, ["x" * 50_000]])
def test_a_select_stops_when_its_steps_run_out(monkeypatch, data):
    monkeypatch.setattr(limits, "EXPRESSION_STEPS", 1000)

    assert expressions.evaluate("[].reverse(@)", ["ab"]) == ["ba"]
    with pytest.raises(ExpressionError, match="steps"):
        expressions.evaluate("[].reverse(@)", data)


@given(EXPRESSIONS)
def test_any_select_gives_json_or_an_expression_error(select):
    try:
        expressions.check(select)
        selected = expressions.evaluate(select, DATA)
    except ExpressionError:
        return
    assert json_fits(selected, limits.PROJECTION_BYTES)


@pytest.mark.parametrize(
    ("select", "absent"),
    [('i[?s!="open"]', "open"), ("sum(i[].amout)", "amout"), ("{n: i} | n", "")],
)
def test_a_name_that_is_nowhere_in_the_answer_is_pointed_out(agent, echo, select, absent):
    echo.fault(respond={"json": {"i": [{"s": "open", "amount": 1}]}})

    advice = agent.read(echo, select=select).json()["next_action"]

    assert f"as null: {absent}." in advice if absent else advice is None
