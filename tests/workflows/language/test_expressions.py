import re
from unittest.mock import Mock

import pytest

from tests.workflows.language.helpers import error_of, started, workflow_of
from workflows.language import limits
from workflows.language.expressions import Expander
from workflows.language.problems import StepError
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
        ("${ city }, ${variables.city}", "Oslo, Oslo"),
        ('{"a":${steps.load.output}}', '{"a":' + LOADED + "}"),
        ("$${city} ${} ${city", "${city} ${} ${city"),
        ("${steps.load.success} ${steps.load.branch_key}${steps.load.error}", "true heavy"),
        ("${steps.broke.success} ${steps.broke.error}", "false it broke"),
        ("${steps.load.json.name} ${steps.load.json.kg} ${steps.load.json.ok}", "Zoë 1.50 true"),
        ("${steps.load.json.box}|${steps.load.json.a.b}", '{ "a": [1] }|dotted'),
        ("${steps.load.json.box.a.0} ${steps.load.json.box.a[0]}", "1 1"),
        ("${steps.v1.2.output}", "dots"),
        ("${1.50} ${1E3} ${TRUE}", "1.50 1E3 true"),
        ("${CONCAT('a,b', \")\", upper(city), lower(city), trim(' x '))}", "a,b)OSLOoslox"),
        ("${if(0.0, 1, 2)}${if('False', 1, 2)}${if(' ', 1, 2)}${if(city, 1, 2)}", "2221"),
        ("${if(1, city, steps.load.json.nope)} ${and(0, steps.load.json.nope)}", "Oslo false"),
        ("${not(0)} ${and(1, 0)} ${or(0, city)} ${isBlank(nothing)}", "true false true true"),
        ("${default(city, 'x')}${default(steps.later.output, 'y')}", "Osloy"),
        ("${default(steps.load.json.none, 0)}${default(upper(steps.load.json.nope), 1)}", "01"),
        ("${length('a😀')}", "3"),
        ("${json(input)}", 'say \\"${city}\\"\\né'),
        ("${add(1, 2, 3)} ${add(0.1, 0.2)} ${mul(19.99, 3)}", "6 0.3 59.97"),
        ("${sub(5)} ${sub(9, 2, 3)} ${mul(2, 2.5)} ${div(1, 4)}", "-5 4 5 0.25"),
        ("${div(2, 3)} ${div(100, 0.5)}", "0." + "6" * 27 + "7 200"),
        ("${add(123456789012345678901234567890123, 1)}", "123456789012345678901234567890124"),
        ("${mul(1e10, 1e10)}", "1" + "0" * 20),
        ("${eq(1, '1.00')} ${eq('a', 'A')} ${eq(city, 'Oslo')}", "true false true"),
        ("${eq(9007199254740993, 9007199254740992)} ${eq(1, 1.0000000001)}", "false false"),
        ("""${eq('007', 7)} ${eq('0e12', '0e34')} ${not('""')}""", "false false true"),
        ("${lt(2, 10)} ${lte(2, 2)} ${gt(2, 10)} ${gte(2, 2)}", "true true false true"),
    ],
)
def test_expansion(text, expected):
    variables = variables_for(WORKFLOW, 'say "${city}"\né', history())
    assert Expander(variables).expand(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("${City}", "'City' has no value"),
        ("${1 + 1}", "'1 + 1' has no value"),
        ("${steps.later.output}", "step 'later' has not run"),
        ("${steps.load.json.nope}", "'steps.load.json.nope' has no value: that step's output has"),
        ("${steps.load.json.box.a.1}", "no such field"),
        ("${steps.load.json.none}", "it is null"),
        ("${steps.v1.2.json.a}", "not JSON"),
        ("${steps.broke.json.name}", "that step failed"),
        ("${if(steps.load.json.nope, 1, 2)}", "no such field"),
        ("${default(add(city, 1), 0)}", "needs numbers"),
        ("${nope(1)}", "no function 'nope'"),
        ("${add(1, city)}", "add() needs numbers, and was given 'Oslo'"),
        ("${gt('1,250.50', 1000)}", "gt() needs numbers"),
        ("${not('No')}", "neither true nor false"),
        ("""${if('"no"', 'PAY', 'HOLD')}""", "neither true nor false"),
        ("${div(1, 0)}", "divide by zero"),
        ("${mul(1e300, 1e300)}", "more than 400 digits"),
        ("${if(1, 2)}", "takes 3"),
    ],
)
def test_what_has_no_right_value_fails(text, cause):
    with pytest.raises(StepError, match=re.escape(cause)):
        Expander(variables_for(WORKFLOW, "", history())).expand(text)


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
