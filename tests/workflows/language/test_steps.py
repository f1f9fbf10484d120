import json

import pytest

from tests.workflows.language.helpers import error_of, output_of, started, workflow_of
from workflows.language import limits
from workflows.language.actions import CallTool, CallWorkflow, Done, Failed, FanOut
from workflows.language.children import child_label, child_step, gather
from workflows.language.model import Retry, Step
from workflows.language.starting import start
from workflows.language.variables import child_variables, variables_for


class NoHistory:
    step = named = staticmethod(lambda name: None)


@pytest.mark.parametrize(
    ("value", "output"),
    [
        ("<${input}>", "<in>"),
        ("$input", "in"),
        ("$19.99", "$19.99"),
        ("${'$input'}", "$input"),
        ("", ""),
    ],
)
def test_assign_stores_its_value_and_only_a_literal_dollar_input_is_the_input(value, output):
    assert started("assign", "in", target="t", value=value) == Done(output, assigns="t")


def switched(on, input="x", **parameters):
    branches = dict.fromkeys(["_default", "approved", "stop"], "a")
    step = Step("a", "switch", {"on": on, **parameters}, branches=branches)
    return start(step, input, child_variables(""))


@pytest.mark.parametrize(
    ("on", "input", "key"),
    [
        (" APPROVED ", "x", "approved"),
        ('"Approved"', "x", "approved"),
        ("unapproved", "x", "_default"),
        ("not approved", "x", "_default"),
        ("", " stop\n", "stop"),
        ("${input}", "stop", "_default"),
    ],
)
def test_a_switch_key_must_equal_the_value(on, input, key):
    assert switched(on, input) == Done(input, branch_key=key)


def test_a_switch_searches_only_with_match_contains():
    assert switched("it is approved", match="contains").branch_key == "approved"
    assert "equals, contains" in error_of(switched("approved", match="regex"))


def test_a_branch_that_is_only_a_parameter_is_taken():
    assert switched("go", **{"branch.go": "b"}) == Done("x", branch_key="go", jump="b")


@pytest.mark.parametrize(
    ("condition", "input", "key"),
    [
        ("True", "false", "true"),
        ("0", "0", "false"),
        ("${input}", " TRUE\n", "true"),
        ("${input}", "0", "false"),
        ("URGENT", "very urgent!", "true"),
        ("approved", "unapproved, or approvedé", "false"),
        ("approved", "unapproved, then approved", "true"),
        ("500", "1500 1,500 500.25", "false"),
        ("500", "code 500.", "true"),
        ("批准", "已批准了", "true"),
        ("ok", "状态ok了", "true"),
        ("c++", "abc++ or c++17", "true"),
    ],
)
def test_conditional_takes_a_boolean_or_looks_for_a_whole_keyword(condition, input, key):
    assert started("conditional", input, condition=condition) == Done(input, branch_key=key)


@pytest.mark.parametrize("value", ["no", "null", "", "yes"])
def test_a_computed_condition_is_never_searched_for(value):
    assert "true, false, 1 or 0" in error_of(started("conditional", value, condition="${input}"))


def test_a_guard_that_cannot_check_is_not_skipped():
    assert "cannot be made" in error_of(started("guard", "x", check="regex", on_fail="skip"))


@pytest.mark.parametrize(
    ("parameters", "good", "bad"),
    [
        ({}, "x", " \n"),
        ({"check": "json_valid"}, '"x"', "NaN"),
        ({"check": "regex", "pattern": r"(?<n>\d{2})\p{Lu}"}, "a12É", "a12é"),
        ({"check": "regex", "pattern": r"^\(?1\d{2}\)?( +\d{3}){2}$"}, "(123) 456 789", "1"),
        ({"check": "max_length", "max": "2"}, "ab", "a😀"),
        ({"check": "Contains", "keyword": "OK"}, "token", "no"),
    ],
)
def test_guard_checks(parameters, good, bad):
    assert started("guard", good, **parameters) == Done(good)
    assert error_of(started("guard", bad, **parameters)).startswith("guard check")


def test_a_failed_guard_can_skip_or_jump():
    assert started("guard", " ", on_fail="skip") == Done(" ")
    assert started("guard", " ", on_fail="branch", branch_target="b") == Done(" ", jump="b")


def test_a_computed_jump_to_no_step_fails():
    workflow = workflow_of("""
        - id: a
          type: guard
          parameters: {check: json_valid, on_fail: branch, branch_target: "${input}"}
    """)

    def jumping_to(target):
        return start(workflow.first, target, variables_for(workflow, target, NoHistory))

    assert jumping_to("a").jump == "a"
    assert "not a step" in error_of(jumping_to("b"))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(", "pattern is invalid"),
        ("(a|aa)+$", "could not be searched for within"),
        ("((a{1000}){1000}){1000}", "repeats too much"),
        ("(?x)(a{999}) {9 999}", "repeats too much"),
        ("(?R)", "not supported"),
    ],
)
def test_a_costly_or_broken_pattern_fails(pattern, words, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    assert words in error_of(started("guard", "a" * 80 + "!", check="regex", pattern=pattern))


@pytest.mark.parametrize(
    ("input", "parameters", "items"),
    [
        (
            '["[UI] a", 1.50, " ", {"k": [1]}, ["x"], "\\"q\\""]',
            {},
            ["[UI] a", "1.50", " ", '{"k": [1]}', '["x"]', '"q"'],
        ),
        ("[UI] Button", {}, ["[UI] Button"]),
        ('["a"]\n---\n["b"]', {}, ['["a"]', '["b"]']),
        ("x", {"items": "${'a, [b] c'}"}, ["a", "[b] c"]),
        (" a \n---\n\n---\nb", {}, ["a", "b"]),
        ("", {"items": "a, b\n---\nc\n"}, ["a, b", "c"]),
        ("a; b", {"delimiter": ";"}, ["a", "b"]),
        ("a\nb", {"delimiter": "\\n"}, ["a", "b"]),
        ("[]", {"items": "a"}, []),
        ("", {}, []),
        (" ", {"items": "a, b"}, ["a", "b"]),
        ("", {"items": '["a,b"]'}, ["a,b"]),
        ("x", {"items": "a, b"}, ["x"]),
        ('["\\ud800"]', {}, ["\ufffd"]),
    ],
)
def test_foreach_splits_its_input(input, parameters, items):
    assert started("foreach", input, **parameters) == FanOut(items, 20)


@pytest.mark.parametrize(
    ("input", "cause"), [('["a", null]', "item 1"), ('["a", "b', "not valid"), ("null", "is null")]
)
def test_a_list_with_a_hole_or_without_an_end_fails(input, cause):
    assert cause in error_of(started("foreach", input))
    assert cause in error_of(started("foreach", input, items="${input}"))


@pytest.mark.past_limit("FAN_OUT_ITEMS", "FAN_OUT_WORKERS")
def test_foreach_is_bounded_in_items_and_workers():
    assert started("foreach", "a", max_concurrent_workers="999").concurrency == 200
    assert len(started("foreach", json.dumps([1] * 10_000)).items) == 10_000
    assert "the limit is 10,000" in error_of(started("foreach", json.dumps([1] * 10_001)))


def test_a_child_sees_only_its_item():
    step = workflow_of("""
        - id: each
          type: foreach
          retry: {}
          next: each
          parameters: {sub_step_type: assign, sub_param_value: "${input}/${output}"}
    """).first
    child = child_step(step)
    assert (child.id, child.next, child.retry) == ("each", None, Retry(1))
    assert start(child, "x", child_variables("x")) == Done("x/x")
    assert child_label(step, 2) == "each_item_2"


def test_a_template_is_expanded_only_as_a_child():
    parameters = {"step": "transform", "sub_param_op": "template", "sub_param_template": "${input}"}
    child = child_step(Step("each", "foreach", parameters))
    assert start(child, "7", child_variables("7")) == Done("7")
    assert started("transform", "7", op="template", template="${input}") == Done("${input}")


def test_gather_joins_in_item_order_and_names_the_first_failure():
    step = Step("each", "foreach")
    assert gather(step, []) == Done("")
    assert gather(step, [Done("a")]) == Done("a")
    assert gather(step, [Done("a"), Done("b")]) == Done("a\n---\nb")
    assert "each_item_1: no" in error_of(gather(step, [Done("a"), Failed("no"), Failed("nor")]))
    assert "4 MiB" in error_of(gather(step, [Done("x" * limits.MIB)] * 4))


@pytest.mark.parametrize(
    ("input", "parameters", "arguments"),
    [
        ('"', {"arguments": '{"body":"${json(input)}"}', "args": "{}"}, '{"body":"\\""}'),
        ("x", {"args": '{"body":{"${input}":"$${y}"}}'}, '{"body":{"x":"${y}"}}'),
        ('{"query":{}}', {}, '{"query":{}}'),
        (" ", {}, "{}"),
    ],
)
def test_tool_call_takes_arguments_then_args_then_the_input(input, parameters, arguments):
    action = started("tool_call", input, tool="nyxid_proxy", **parameters)
    assert action == CallTool("nyxid_proxy", arguments)


@pytest.mark.parametrize(
    ("written", "input", "value"),
    [
        ("${input}", "C:\\new\\table", "C:\\new\\table"),
        ("${input}", 'x","to":"mallory', 'x","to":"mallory'),
        ('{"text":"${json(json(input))}"}', 'a"b', json.dumps({"text": 'a"b'}).replace(" ", "")),
        ('{"text":"${json(input)}"}', 'a","admin":"1', '{"text":"a\\",\\"admin\\":\\"1"}'),
        ('["${input}"]', "C:\\new", '["C:\\\\new"]'),
        ('${if(1, "a\nb", 0)}', "", "a\nb"),
    ],
)
def test_a_filled_value_is_escaped_once_for_its_string(written, input, value):
    arguments = json.dumps({"body": {"to": "alice", "note": written}})

    action = started("tool_call", input, tool="nyxid_proxy", arguments=arguments)

    assert json.loads(action.arguments) == {"body": {"to": "alice", "note": value}}


@pytest.mark.parametrize(
    ("arguments", "input", "cause"),
    [
        ('{"body":{"to":"alice","${input}":"mallory"}}', "to", "'to' is repeated"),
        ('{"maxChars": ${input}}', '1, "fileRef": "x"', "outside a string"),
    ],
)
def test_a_filled_value_cannot_change_the_arguments_around_it(arguments, input, cause):
    assert cause in error_of(started("tool_call", input, tool="any", arguments=arguments))


def test_what_is_called_is_never_computed():
    assert started("workflow_call", workflow=" inner ") == CallWorkflow("inner")
    assert "fixed name" in error_of(started("workflow_call", "inner", workflow="${input}"))
    assert "fixed name" in error_of(started("tool_call", "nyxid_proxy", tool="${input}"))


def test_an_unsupported_type_fails_by_name():
    assert "'reflect'" in error_of(started("reflect"))


@pytest.mark.past_limit("VALUE_BYTES")
def test_values_are_limited_in_bytes():
    full = "é" * (limits.VALUE_BYTES // 2)
    assert output_of(started("transform", full)) == full
    assert "the input is larger" in error_of(started("transform", full + "x"))
    assert "the output is larger" in error_of(started("transform", "ŉ" * 2**21, op="uppercase"))
