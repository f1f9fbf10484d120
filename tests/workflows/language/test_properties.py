"""On any text, the language gives a result or one of its own errors, and never crashes."""

import json
from contextlib import suppress
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from tests.workflows.language.helpers import READ, document, errors, output_of, started, warnings
from workflows.language import json_text
from workflows.language.actions import CallTool, Done, Failed
from workflows.language.call_sites import call_sites, called_workflows
from workflows.language.parser import parse
from workflows.language.paths import edges
from workflows.language.problems import InvalidWorkflow
from workflows.language.selectors import FIELDS_OF_SELECTOR, InvalidSelector, parse_selector
from workflows.language.steps import runnable_types, type_of
from workflows.language.support import unrunnable
from workflows.language.text import well_formed
from workflows.language.transforms import OPERATIONS

SAMPLE = document(f"""
    - id: fetch
      type: foreach
      capability: {json.dumps({"nyxid_request": READ})}
      retry: {{max_attempts: 2}}
      parameters:
        sub_step_type: tool_call
        sub_param_tool: nyxid_proxy
        sub_param_arguments: '{{"path_params":{{"id":"${{json(input)}}"}}}}'
    - id: route
      type: switch
      branches: [{{condition: _default, next: fetch}}]
    - {{id: sum, type: transform, op: template, template: "{{{{ data.kg + 1 }}}}"}}
""")
any_text = st.text(st.characters(), max_size=12)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
json_texts = json_values.map(json.dumps)


def soup(words, most=12):
    pieces = st.sampled_from([*words.split(), " ", "\n", "\ud800"])
    return st.lists(pieces, max_size=most).map("".join)


def assert_storable(action):
    for value in vars(action).values():
        "".join(value if isinstance(value, list) else str(value)).encode()


def read_whole(text):
    try:
        workflow = parse(text)
    except InvalidWorkflow as error:
        problems = error.problems
    else:
        problems = unrunnable(workflow) + errors(workflow) + warnings(workflow)
        for site in call_sites(workflow):
            problems += site.problems
            assert all(input.name for input in site.inputs())
        assert all(name for _, name in called_workflows(workflow))
        assert all(workflow.step(edge.target) for edge in edges(workflow))
    for problem in problems:
        assert min(problem.line, problem.column) >= 1
        assert str(problem).isprintable()


@given(any_text | soup("name: steps: id: - [ ] { } , : ? &a *a << ! ' \" | --- % a"))
def test_any_text_parses_or_has_problems(text):
    read_whole(text)


@given(st.integers(0, len(SAMPLE)), st.integers(0, 9), soup("[] {} , : - ~ x ${ ' \" \\0", 2))
def test_any_edit_parses_or_has_problems(start, length, replacement):
    read_whole(SAMPLE[:start] + replacement + SAMPLE[start + length :])


@given(
    st.sampled_from(
        [
            "id",
            "type",
            "next",
            "branches",
            "capability",
            "retry",
            "on_error",
            "parameters",
            "children",
        ]
    ),
    json_values,
)
def test_any_value_in_a_field_parses_or_has_problems(field, value):
    read_whole(json.dumps({"name": "n", "steps": [{"id": "a", field: value}]}, ensure_ascii=False))


@given(st.sampled_from(FIELDS_OF_SELECTOR["nyxid_request"]), json_values | any_text)
def test_any_selector_has_a_digest_or_is_invalid(field, value):
    with suppress(InvalidSelector):
        assert len(parse_selector({"nyxid_request": READ | {field: value}}).digest) == 64


@given(soup("${ } $ ( ) , ' \" input if( add( div( json( eq( 0 1e999 -1 steps."), any_text)
def test_any_expression_expands_or_fails_its_step(text, input):
    action = started("assign", input, value="${" + text + "}")
    assert isinstance(action, Done | Failed)
    assert_storable(action)


@given(any_text, st.sampled_from(["${input}", "${json(input)}", "${concat('', json(input))}"]))
def test_any_value_arrives_in_arguments_as_it_is(value, written):
    arguments = json.dumps({"body": {"to": "alice", "note": written}})

    action = started("tool_call", value, tool="nyxid_proxy", arguments=arguments)

    assert json.loads(action.arguments) == {"body": {"to": "alice", "note": well_formed(value)}}


@given(st.lists(st.text()))
def test_a_foreach_gets_each_element_exactly(elements):
    assert started("foreach", json.dumps(elements)).items == elements


@given(
    st.sampled_from(runnable_types()),
    st.dictionaries(
        st.sampled_from(
            ["tool", "arguments", "delimiter", "items", "check", "pattern", "max", "target", "on"]
        ),
        st.sampled_from(["nyxid_proxy", "regex", "max_length", "${input}"]) | any_text,
        max_size=4,
    ),
    any_text | json_texts,
)
def test_any_step_starts_with_the_action_that_its_type_declares(type, parameters, input):
    action = started(type, input, **parameters)

    assert action.__class__ in (type_of(type).action, Failed)
    assert_storable(action)


@given(soup(r"( ) [ ] { } ? * + | \ ^ a 1 , < > P x i # \p \g \N"))
def test_any_pattern_passes_or_fails(pattern):
    assert_storable(started("guard", "a1", check="regex", pattern=pattern))


@given(
    st.sampled_from(list(OPERATIONS)),
    st.dictionaries(
        st.sampled_from(
            ["path", "field", "sort_by", "n", "key", "value", "aggregate", "precision", "separator"]
        ),
        st.sampled_from(["", "0", "a", "a.0", ".", "avg", "-1", "99"]),
        max_size=4,
    ),
    json_texts | soup('[ ] {"a": } , 1 0 -2.5 1e999 "x" <a> </a>'),
)
def test_any_transform_ends(op, parameters, input):
    assert_storable(started("transform", input, op=op, **parameters))


@given(soup("{{ }} ~ - { } ( ) [ ] ; = . , : ? ' \\ # % if else end for x in 1 data json"))
def test_any_template_text_renders_or_fails(text):
    action = started("transform", "[1]", op="template", template="{{" + text + "}}")
    assert isinstance(action, Done | Failed)
    assert_storable(action)


template_expressions = st.recursive(
    st.sampled_from(
        [
            "data",
            "null",
            "true",
            "0",
            "3",
            "0.5",
            "1e28",
            "1e-30",
            "''",
            "'2'",
            "[]",
            "{}",
            "[data]",
            "number(7)",
        ]
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}} {symbol} {{}})" for symbol in ["+", "-", "*", "/", "%", "<", "==", "&&", "??"]]
            + [
                "-{}",
                "!{}",
                "{}[{}]",
                "({}).size",
                "json({})",
                "number({})",
                "round({},{})",
                "date({})",
            ]
            + ["keys({})", "append({},{})", "get({},{},1)"]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(template_expressions, json_texts)
def test_any_template_expression_renders_or_fails_with_a_place(expression, input):
    action = started("transform", input, op="template", template="{{ " + expression + " }}")
    assert isinstance(action, Done) or action.error.startswith("template line 1, column ")


@given(json_values)
def test_json_survives_a_template(value):
    action = started("transform", json.dumps(value), op="template", template="{{ json(data) }}")
    assert json.loads(output_of(action)) == value


@given(json_values)
def test_json_is_written_as_it_was_read(value):
    text = json.dumps(value, indent=2, ensure_ascii=False)
    assert json_text.write(json_text.read(text, "it"), indent="  ") == text


@given(st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=1, max_size=5))
def test_sums_are_exact(numbers):
    action = started("transform", " ".join(map(str, numbers)), op="sum")
    assert Decimal(output_of(action)) == sum(numbers)


@given(st.text(max_size=12))
def test_json_carries_any_text_into_arguments(text):
    action = started("tool_call", text, tool="nyxid_proxy", arguments='{"body":"${json(input)}"}')
    assert json.loads(action.arguments) == {"body": text}


@given(soup('" \\ , : { } to note x "," ":"'))
def test_no_pasted_text_changes_a_fixed_argument(text):
    arguments = '{"body":{"to":"alice","note":"${input}"}}'
    action = started("tool_call", text, tool="nyxid_proxy", arguments=arguments)
    if isinstance(action, CallTool):
        sent = json.loads(action.arguments)
        assert sent == {"body": {"to": "alice", "note": sent["body"]["note"]}}
