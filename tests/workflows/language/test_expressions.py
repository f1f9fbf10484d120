from unittest.mock import Mock

import pytest

from tests.workflows.language.helpers import error_of, started, workflow_of
from workflows.language import limits
from workflows.language.expressions import Expander
from workflows.language.variables import StepResult, variables_for

WORKFLOW = workflow_of("- id: load\n- id: v1.2\n- id: broke\n- id: later")
LOADED = '{"name":"Zoë","kg":1.50,"none":null,"ok":true,"box":{ "a": [1] },"a.b":"dotted"}'
RESULTS = {
    "load": StepResult(LOADED, True, "", "heavy"),
    "v1.2": StepResult("dots", True, "", ""),
    "broke": StepResult('{"name":"x"}', False, "it broke", ""),
}


def history():
    return Mock(step=Mock(wraps=RESULTS.get), named=Mock(wraps={"city": "Oslo"}.get))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${input}", 'say "${city}"\né'),
        ("${ city }, ${variables.city}, ${City}", "Oslo, Oslo, "),
        ('{"a":${steps.load.output}}', '{"a":' + LOADED + "}"),
        ("$${city} ${} ${city", "${city} ${} ${city"),
        ("${'a}b'}", "b'}"),
        ("${steps.load.success} ${steps.load.branch_key}${steps.load.error}", "true heavy"),
        ("${steps.broke.success} ${steps.broke.error}${steps.broke.json.name}", "false it broke"),
        ("${steps.load.json.name} ${steps.load.json.kg} ${steps.load.json.ok}", "Zoë 1.50 true"),
        ("${steps.load.json.box}|${steps.load.json.none}", '{ "a": [1] }|'),
        ("${steps.load.json.box.a}|${steps.load.json.a.b}", "|dotted"),
        ("${steps.v1.2.output}${steps.later.output}${steps.later.success}", "dots"),
        ("${1.50} ${1E3} ${TRUE} ${nothing}${1 + 1}", "1.50 1E3 true "),
        ("${CONCAT('a,b', \")\", upper(city), lower(city), trim(' x '))}", "a,b)OSLOoslox"),
        ("${if(0.0, 1, 2)}${if('False', 1, 2)}${if(' ', 1, 2)}${if('no', 1, 2)}", "2221"),
        ("${not(0)} ${and(1, 0)} ${or(0, city)} ${isBlank(nothing)}", "true false true true"),
        ("${length('a😀')}", "3"),
        ("${json(input)}", 'say \\"${city}\\"\\né'),
        ("${add(1, 2, 3)} ${add(0.1, 0.2)}", "6 0.30000000000000004"),
        ("${sub(5)} ${sub(9, 2, 3)} ${mul(2, 2.5)} ${div(1, 4)}", "-5 4 5 0.25"),
        ("${mul(1e10, 1e10)} ${mul(1e300, 1e300)}", "1E+20 Infinity"),
        ("${eq(1, '1.0000000001')} ${eq('a', 'A')} ${eq(city, 'Oslo')}", "true false true"),
        ("${lt(2, 10)} ${lte(2, 2)} ${gt(2, 10)} ${gte(2, 2)}", "true true false true"),
        ("${nope(1)}", "[unknown function: nope]"),
        ("${add(1, city)}", "[add: non-numeric argument]"),
        ("${lt('a', 'b')}", "[lt: non-numeric argument]"),
        ("${div(1, 0)}", "[div: division by zero]"),
        ("${if(1, 2)}", "[if: requires 3 args]"),
    ],
)
def test_expansion(text, expected):
    variables = variables_for(WORKFLOW, 'say "${city}"\né', history())
    assert Expander(variables).expand(text) == expected


def test_history_is_asked_once_and_only_for_what_is_named():
    asked = history()
    Expander(variables_for(WORKFLOW, "", asked)).expand("${input}${steps.load.json.kg}" * 3)
    asked.step.assert_called_once_with("load")
    asked.named.assert_not_called()


EXCESSES = {
    "nested more than 64": "${" + "trim(" * 70 + "input" + ")" * 70 + "}",
    "more than 10,000 terms": "${1}" * 10_001,
    "longer than 65,536": "${'" + "x" * limits.EXPRESSION_CHARS + "'}",
    "'value' is larger than 4 MiB": "${input}" * 5,
    "more than 128 MiB": "${length(input)}" * 200,
}


@pytest.mark.parametrize("words", EXCESSES)
def test_an_excessive_expression_fails_the_step(words):
    assert words in error_of(started("assign", "x" * limits.MIB, value=EXCESSES[words]))
