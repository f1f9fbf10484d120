import json

import pytest

from tests.workflows.language.helpers import error_of, errors, output_of, started, workflow_of
from workflows.language import limits
from workflows.language.actions import Done
from workflows.language.items import Joined
from workflows.language.model import Step
from workflows.language.starting import start
from workflows.language.variables import child_variables

DATA = '[{"id":9007199254740993,"kg":1.50,"to":"Zoë"},{"id":2,"kg":0.1,"to":"Al"}]'


def search(expression, input=DATA):
    return started("transform", input, op="jmespath", expression=expression)


def search_with(expression, value, input=DATA):
    step = Step("it", "transform", {"op": "jmespath", "expression": expression})
    return start(step, input, child_variables(input, item=lambda: json.dumps(value)))


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        ("[?kg > `1`].{id: id, kg: kg}", '[{"id":9007199254740993,"kg":1.50}]'),
        ("sum([].kg)", "1.60"),
        ("join(', ', [].to)", "Zoë, Al"),
        ("[?to == 'Nobody']", "[]"),
        ("'$${x}'", "${x}"),
    ],
)
def test_numbers_keep_their_digits_and_a_string_is_text(expression, output):
    assert output_of(search(expression)) == output


def test_a_fan_outs_output_is_the_array_of_its_results():
    assert output_of(search("@", Joined(['{"a": 1}', "7", ""]))) == '[{"a":1},"7",""]'


@pytest.mark.parametrize("value", ["Al' || 'x", "`] | @ | [`", "\\`", '" || "', "${item}"])
def test_a_value_is_a_literal_and_never_part_of_the_expression(value):
    assert search_with("[?to == ${item}]", value) == Done("[]")
    assert search_with("${item}", value) == Done(value)


def test_a_value_keeps_its_type():
    assert search_with("[?id == ${item.id}].to", {"id": 2}) == Done('["Al"]')
    assert search_with("[?id == ${item.id}].to", {"id": "2"}) == Done("[]")


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: search("[0].too"), "gives null"),
        (lambda: search("@", "plain text"), "the input is not valid JSON"),
        (lambda: search("sum([].to)"), "sum() was given the wrong arguments"),
        (lambda: search("[@, @]", json.dumps("x" * (limits.VALUE_BYTES // 2))), "larger than"),
        (lambda: search("[@]", "[" * limits.JSON_DEPTH + "]" * limits.JSON_DEPTH), "nested"),
        (lambda: search_with("${item}", "x" * limits.EXPRESSION_CHARS), "longer than"),
        (lambda: started("transform", "jmespath", op="${input}", expression="@"), "fixed text"),
    ],
)
def test_what_has_no_right_answer_fails(action, words):
    assert words in error_of(action())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("op: jmespath", "expression must be given"),
        ("op: jmespath, expression: '[?'", "JMESPath is invalid"),
        ("op: jmespath, expression: 'lenght(@)'", "no function lenght()"),
        ("op: jmespath, expression: \"[?a == '${input}']\"", "without quotes"),
        ("op: jmespath, expression: '[?a == ${inpt}]'", "Did you mean 'input'?"),
        ("expression: a", "Write op: jmespath"),
    ],
)
def test_mistakes_are_found_before_a_run(fields, words):
    [error] = errors(workflow_of(f"- {{id: a, type: transform, {fields}}}"))
    assert words in str(error)
