import json

import pytest

from tests.workflows.language.helpers import READ, document, errors, warnings, workflow_of
from workflows.language.parser import parse
from workflows.language.support import unrunnable

CALL = f"type: tool_call, capability: {json.dumps({'nyxid_request': READ})}"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("type: judge", "'evaluate'"),
        ("type: foreach, sub_step_type: notify", "'notify'"),
        ("type: map_reduce, reduce_step_type: vote", "'vote'"),
        ("type: map_reduce, map_step_type: tool_call", "without a tool"),
        ("type: parallel, vote_step_type: vote", "vote_step_type"),
        ("type: foreach, parameters: {sub_param_sub_param_x: y}", "inside a fan-out"),
        ("type: tool_call, parameters: {tool: codex_exec}", "'codex_exec'"),
        ("type: tool_call", "without a tool"),
        ("type: workflow_call, workflow: '${input}'", "name is not fixed"),
        ("type: assign, compensation: a", "compensation"),
        ("type: assign, idempotency_key: k", "idempotency_key"),
        ("type: assign, response_projection: {fields: {}}", "response_projection"),
    ],
)
def test_what_cannot_run_is_refused_by_name(fields, words):
    [problem] = unrunnable(workflow_of(f"- {{id: a, {fields}}}"))
    assert problem.code == "WORKFLOW_STEP_UNSUPPORTED"
    assert words in str(problem)


def test_a_policy_for_the_whole_run_is_refused():
    text = document("- {id: a, type: assign}") + "on_failure: {action: fork_from_failed_step}"
    assert [problem.line for problem in unrunnable(parse(text))] == [4]


def test_a_valid_workflow_gets_no_problems():
    workflow = workflow_of("""
        - {id: a.1, type: assign, parameters: {target: kg, value: "${add(input, 1)}"}}
        - {id: b, type: assign, value: "${kg} ${b} ${steps.a.1.json.x} ${if(true, 'x', 2)} $${y}"}
        - {id: c, type: transform, op: template, template: "${kept} {{ json(data) }}"}
        - {id: d, type: foreach, parameters: {step: assign, sub_param_value: "${output}"}}
    """)
    assert unrunnable(workflow) == warnings(workflow) == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("type: transform, op: upercase", "Did you mean 'uppercase'?"),
        ("type: transform, template: x", "Add op: template"),
        ("type: transform, op: template, template: '{{ jsn(1) }}'", "Did you mean 'json'?"),
        ("type: transform, op: template, template: '{{ get(1) }}'", "get(object, key, default)"),
        (
            "type: foreach, sub_step_type: transform,"
            " parameters: {sub_param_op: template, sub_param_template: 'Hello ${item}'}",
            "would become part of the template",
        ),
        ("prompt: '${uper(input)}'", "Did you mean 'upper'?"),
        ("prompt: '${eq(input)}'", "takes 2"),
        ("prompt: '${trim(inpt)}'", "Did you mean 'input'?"),
        ("prompt: '${steps.fech.output}'", "There is no step 'fech'. Did you mean 'fetch'?"),
        ("prompt: '${steps.fetch.result}'", "A step has output"),
        ("type: parallel, parameters: {sub_param_prompt: '${seat}'}", "has input, output, index"),
        ("type: switch, parameters: {branch.x: y}, branches: {_default: fetch}", "not a step"),
        ("type: conditional, branches: {'true': fetch, 'false': fetch}", "condition must be given"),
        (
            "type: switch, parameters: {on: steps.a.output}, branches: {_default: fetch}",
            "fixed text",
        ),
        (
            "type: conditional, parameters: {condition: input > 100},"
            " branches: {'true': fetch, 'false': fetch}",
            "fixed text",
        ),
        ("type: guard, parameters: {check: regex}", "pattern is missing"),
        ("type: while, parameters: {condition: 'lt(iteraton, 3)'}", "'iteraton' is not defined"),
        ("type: parallel, workers: nobody", "no role 'nobody'"),
        ("type: parallel, count: many", "count must be a whole number"),
        ("type: delay, duration_ms: 5s", "duration_ms must be a whole number"),
        ("type: human_approval, on_reject: fial, branches: {'false': fetch}", "one of fail, skip"),
        ("type: human_approval, timeout_ms: 3600000", "Use timeout_seconds"),
    ],
)
def test_a_step_that_is_certain_to_fail_is_an_error(fields, words):
    [error] = errors(workflow_of(f"- {{id: fetch, {fields}}}"))
    assert (error.code, words in str(error)) == ("WORKFLOW_STEP_INVALID", True), error


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("prompt: '${default(inpt, 1)}'", "Did you mean 'input'?"),
        ("allowed_tools: [search]", "allowed_tools has no effect"),
        ("type: parallel, parameters: {min_concurrent_workers: 2}", "no effect. Remove it."),
        (
            "type: switch, parameters: {branch.x: b}, branches: {x: fetch, _default: fetch}",
            "branches: wins",
        ),
        ("children: [{id: b}]", "never run"),
        ("retry: {delay_ms: 300000}", "delay_ms counts as 60000, not 300000"),
        ("timeout_ms: 30", "timeout_ms counts as 100, not 30"),
        ("prompt: a, parameters: {prompt: b}", "parameters has it too"),
        (CALL + ", parameters: {tool: nyxid_proxy, args: '{}'}", "The slot 'id' has no value"),
        (
            CALL + ", parameters: {tool: nyxid_proxy, args: {path_params: {id: 1}, query: {q: 1}}}",
            "does not declare 'q'",
        ),
    ],
)
def test_a_likely_mistake_is_a_warning(fields, words):
    [warning] = warnings(workflow_of(f"- {{id: fetch, {fields}}}"))
    assert words in str(warning)


def test_a_step_that_no_path_reaches_is_a_warning():
    [warning] = warnings(workflow_of("- {id: a, next: c}\n- {id: b}\n- {id: c, next: a}"))
    assert (warning.line, warning.message) == (4, "No path reaches step 'b'.")


@pytest.mark.parametrize(
    ("written", "place"),
    [
        (">-\n    {{ é = 1 }}\n    {{ é + * 2 }}", (8, 14)),
        ("| # a note\n    {{ é = 1 }}\n\n    {{ é + * 2 }}", (9, 14)),
        ("'{{ ''é'' + * 2 }}'", (6, 27)),
        ('"{{ \\"é\\"\\n1 + * 2 }}"', (6, 30)),
    ],
)
def test_a_template_error_is_placed_in_the_yaml(written, place):
    steps = (
        f"- id: a\n  display_name: 包裹\n  op: template\n  template: {written}\n  type: transform"
    )
    [error] = errors(workflow_of(steps))
    assert error.message == "The template is invalid: unexpected '*'."
    assert (error.line, error.column) == place


@pytest.mark.past_limit("CHECKED_CHARS")
def test_a_very_long_workflow_says_where_the_checking_stopped():
    [warning] = warnings(workflow_of(f"- {{id: a, prompt: {'x' * 140_000}}}\n- {{id: b}}"))
    assert (warning.line, "too long" in warning.message) == (4, True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("type: tool_call, parameters: {tool: document_extract, argumnts: x}", "'arguments'?"),
        ("type: cache, parameters: {ttl_second: 5}", "'ttl_seconds'?"),
        ("type: map_reduce, parameters: {sub_param_op: trim}", "get no parameters"),
        ("type: human_approval, branches: {'false': fetch}", "on_reject: skip"),
        ("type: human_approval, on_reject: skip", "same step as after a yes"),
    ],
)
def test_a_likely_mistake_in_a_composite_or_a_wait_is_a_warning(fields, words):
    [warning] = warnings(workflow_of(f"- {{id: fetch, {fields}}}"))
    assert words in str(warning)


def test_a_role_is_checked_where_a_model_uses_it():
    roles = "roles: [{id: assistant, temperature: warm, allowed_tools: [search]}]\n"

    assert errors(parse(roles + document("- {id: a, type: assign}"))) == []
    asking = parse(roles + document("- {id: a}"))
    [temperature], [tools] = (map(str, found) for found in (errors(asking), warnings(asking)))
    assert ("from 0 to 2" in temperature, "gets no tools" in tools) == (True, True)
