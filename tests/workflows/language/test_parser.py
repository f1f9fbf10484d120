import pytest

from tests.workflows.language.helpers import document, refusal, workflow_of
from workflows.language import limits
from workflows.language.model import OnError, Retry
from workflows.language.parser import parse


def test_a_document_keeps_its_name_roles_and_places():
    workflow = parse(
        "name: parcels\ndescription: Sorts them.\nwhen_to_use: Daily\n"
        "configuration: {closed_world_mode: true}\n"
        "roles:\n  - {id: clerk, temperature: 0.20}\n"
        "steps:\n  - id: ask\n    role: clerk\n    display_name: Ask\n"
    )
    step, role = workflow.first, workflow.roles[0]
    assert (workflow.name, workflow.description) == ("parcels", "Sorts them.")
    assert (role.name, role.settings) == ("clerk", {"temperature": "0.20"})
    assert (step.type, step.role, step.display_name) == ("llm_call", "clerk", "Ask")
    assert (step.line, step.column) == (8, 5)


def test_every_parameter_is_a_string_in_its_yaml_spelling():
    step = workflow_of("""
        - id: a
          parameters:
            on: yes
            n: 010
            price: 1.50
            day: 2026-01-02
            nothing: ~
            word: "null"
            branch."ok": b
            nested: {list: [1, null, é]}
    """).first
    assert step.parameters == {
        "on": "yes",
        "n": "010",
        "price": "1.50",
        "day": "2026-01-02",
        "nothing": "",
        "word": "null",
        'branch."ok"': "b",
        "nested": '{"list":["1",null,"é"]}',
    }


def test_parameters_win_over_those_on_the_step():
    step = workflow_of("- {id: a, op: trim, template: x, parameters: {op: count}}").first
    assert step.parameters == {"op": "count", "template": "x"}


@pytest.mark.parametrize(
    ("written", "type"),
    [
        ("For_Each", "foreach"),
        ("foreach_llm", "foreach"),
        ("fan_out", "parallel"),
        ("parallel_fanout", "parallel"),
        ("mapreduce", "map_reduce"),
        ("map_reduce_llm", "map_reduce"),
        ("loop", "while"),
        ("sub_workflow", "workflow_call"),
        ("select", "race"),
        ("assert", "guard"),
        ("sleep", "delay"),
        ("publish", "emit"),
        ("wait", "wait_signal"),
        ("http_get", "connector_call"),
        ("LEASE", "lease"),
    ],
)
def test_aliases_apply_to_steps_and_their_children(written, type):
    step = workflow_of(f"""
        - id: a
          type: {written}
          parameters: {{sub_step_type: {written}, workflow: w, max_iterations: 2}}
    """).first
    assert step.type == step.parameters["sub_step_type"] == type


@pytest.mark.parametrize(
    "branches",
    [
        "{true: a, 7: a}",
        "[{condition: true, next: a}, {when: 7, to: a}]",
        "{true: {next: a}, '7': a}",
    ],
)
def test_branch_keys_stay_strings_in_every_form(branches):
    step = workflow_of(f"- {{id: a, branches: {branches}}}").first
    assert step.branches == {"true": "a", "7": "a"}


@pytest.mark.parametrize(
    ("field", "attribute", "expected"),
    [
        ("next: null", "retry", Retry(1)),
        ("retry: {}", "retry", Retry(3, "fixed", 1000)),
        ("retry: {max_attempts: 99, delay_ms: 999999}", "retry", Retry(10, "fixed", 60000)),
        ("retry: {max_attempts: 0, backoff: Exponential}", "retry", Retry(1, "exponential")),
        ("next: null", "on_error", OnError("fail")),
        ("on_error: {strategy: skip}", "on_error", OnError("skip", None)),
        ("on_error: {strategy: skip, default_output: ''}", "on_error", OnError("skip", "")),
        ("on_error: {strategy: fallback, fallback: a}", "on_error", OnError("fallback", None, "a")),
        ("next: null", "timeout_ms", None),
        ("timeout_ms: 5", "timeout_ms", 100),
        ("timeout_ms: 9999999", "timeout_ms", 600000),
    ],
)
def test_failure_policies_have_defaults_and_ranges(field, attribute, expected):
    assert getattr(workflow_of(f"- {{id: a, {field}}}").first, attribute) == expected


def test_anchors_and_merges_are_expanded():
    workflow = workflow_of("""
        - &base {id: a, type: transform, op: trim}
        - {<<: *base, id: b}
    """)
    assert workflow.step("b").parameters == {"op": "trim"}


def test_a_byte_order_mark_and_crlf_change_nothing():
    text = document("- id: a\n  template: |\n    one\n    two")
    assert parse("\ufeff" + text.replace("\n", "\r\n")) == parse(text)


@pytest.mark.parametrize(
    ("steps", "place", "words"),
    [
        ("- id: a\n  nxt: a", (4, 5), "Unknown field 'nxt' in the step. Did you mean 'next'?"),
        ("- id: a\n  tool: x", (4, 5), "Move it under parameters:"),
        ("- id: a\n  type: asign", (4, 11), "Did you mean 'assign'?"),
        ("- id: a\n  sub_step_type: gard", (4, 20), "Did you mean 'guard'?"),
        ("- id: fetch\n  next: fech", (4, 11), "Did you mean 'fetch'?"),
        ("- id: a\n  branches: {x: b}", (4, 19), "leads to 'b', which is not a step"),
        ("- id: a\n  role: clerk", (4, 11), "Unknown role 'clerk'"),
        ("- id: a\n- id: a", (4, 9), "is repeated. It is also on line 3"),
        ("- id: a\n  children: [{id: a}]", (4, 21), "is repeated"),
        ("- id: a\n  next: b\n  children: [{id: b}]", (4, 11), "not a step"),
        ("- id: a\n  id: b", (4, 5), "The key 'id' is repeated"),
        ("- type: assign", (3, 5), "has no id"),
        ("- id: " + "x" * 201, (3, 9), "at most 200 printable"),
        ('- id: "a\\nb"', (3, 9), "at most 200 printable"),
        ("- id: a\n  type: switch", (3, 5), "no '_default' branch"),
        ("- {id: a, type: conditional, branches: {true: a}}", (3, 42), "no 'false' branch"),
        ("- {id: a, type: while}", (3, 5), "has no end"),
        ("- id: a\n  type: while\n  parameters: {max_iterations: 0}", (5, 34), "positive"),
        ("- {id: a, type: workflow_call}", (3, 5), "names no workflow"),
        ("- {id: a, type: workflow_call, workflow: w, lifecycle: x}", (3, 58), "singleton"),
        ("- id: a\n  on_error: {strategy: fallback}", (4, 15), "needs the id of a step"),
        ("- id: a\n  on_error: {strategy: skp}", (4, 26), "Did you mean 'skip'?"),
        ("- id: a\n  timeout_ms: 5s", (4, 17), "whole number"),
        ("- id: a\n  capability: {nyxid_request: {metod: GET}}", (4, 34), "mean 'method'?"),
        ("- id: a\n  template: {{ x }}", (4, 16), "single quotes"),
        ("- id: a\n  template: {{ x }} y", (4, 23), "single quotes"),
        ("- id: a\n  value: {a: ${input}}", (4, 17), "unquoted ${...}"),
        ("- id: a\n  prompt: Note: this", (4, 17), "contains a colon"),
        ("- id: a\n  prompt: 'it's'", (4, 17), "quote twice"),
        ('- id: a\n  prompt: "open\n- id: b', (4, 13), "Close the quote"),
        ('- id: a\n  prompt: "\\d"', (4, 14), "backslash"),
        ("- id: a\n  type:assign\n  next: a", (4, 5), "space after the colon"),
        ("- id:\xa0a\n  next: a", (3, 5), "no-break"),
        ("- id: a\n   next: a", (4, 10), "Check the indentation"),
        ("- id: a\n  prompt: !!python/object:os.system x", (4, 13), "is not supported"),
        ("- id: a\n  prompt: &self [*self]", (4, 20), "names no finished anchor"),
        ("- id: a\x07", (3, 10), "U+0007"),
    ],
)
def test_a_mistake_is_given_its_place_and_a_fix(steps, place, words):
    error = refusal(document(steps))
    [problem] = [problem for problem in error.problems if words in str(problem)]
    assert (problem.line, problem.column) == place
    assert str(problem).startswith(f"line {place[0]}, column {place[1]}: ")
    assert not error.is_not_a_workflow


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("just words", "Expected the fields of the workflow"),
        ("name: a", "has no steps"),
        ("steps: [{id: a}]", "has no name"),
        ("name: a\nsteps: {id: a}", "must be a list"),
        ("name: a\nsteps:\n\t- id: a", "not tabs"),
        ("```yaml\nname: a\n```", "Markdown fence"),
        ("Here it is: a draft:\n```yaml\nname: a\n```", "Markdown fence"),
        ("name: a\nsteps: [{id: a}]\n---\nname: b", "second YAML document"),
        ("name: a\nroles: [{id: r, modl: x}]\nsteps: [{id: a}]", "Did you mean 'model'?"),
        ("name: a\nroles: [{id: r}, {id: r}]\nsteps: [{id: a}]", "is repeated"),
    ],
)
def test_a_malformed_document_says_why(text, words):
    assert words in str(refusal(text))


@pytest.mark.past_limit("PROBLEMS")
def test_all_problems_are_reported_up_to_a_limit():
    def with_bad_steps(count):
        return refusal(document("\n".join(f"- {{id: s{n}, type: x}}" for n in range(count))))

    assert [problem.line for problem in with_bad_steps(3).problems] == [3, 4, 5]
    assert len(with_bad_steps(80).problems) == limits.PROBLEMS


def test_an_export_from_another_product_is_refused_by_field():
    error = refusal('{"name": "Flow", "nodes": [], "connections": {}}')
    assert error.is_not_a_workflow
    assert "Unsupported workflow YAML root field 'nodes'" in error.problems[0].message


NESTED_ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)
)
OVERSIZE = {
    "larger than 1 MiB": "#" + "é" * (limits.YAML_BYTES // 2),
    "10,000 nodes": "- x\n" * limits.YAML_NODES,
    "nodes, with aliases": NESTED_ALIASES,
    "characters, with aliases": f"- &a {'x' * 500_000}\n" + "- *a\n" * 9,
    "more than 64": "[" * 65 + "]" * 65,
    "64 levels": "[" * 100_000,
    "levels deep": f"- &a {'[' * 40}{']' * 40}\n- {'[' * 40}*a{']' * 40}",
}


@pytest.mark.parametrize("words", OVERSIZE)
def test_an_oversize_document_is_not_even_a_draft(words):
    error = refusal(OVERSIZE[words])
    assert error.is_not_a_workflow
    assert words in str(error)
