"""What a loop's children read, and how its results are read."""

import json

import pytest

from tests.support.studio import assign, ending, request, step, steps_of, workflow
from tests.workflows.language.helpers import errors, workflow_of

pytestmark = pytest.mark.usefixtures("worker")


def send_each(echo, body):
    return step(
        "each",
        "foreach",
        {"capability": request(echo, "POST", "/boxes")},
        items="${steps.load.json.items}",
        sub_step_type="tool_call",
        sub_param_tool="nyxid_proxy",
        sub_param_arguments={"body": body},
        max_concurrent_workers=1,
    )


def bodies(studio, echo, body, loaded):
    text = workflow(assign("load", "${input}"), send_each(echo, body))
    detail = studio.bind(text, unattended=True).run(loaded)
    return detail, [each["body"] for each in echo.requests()]


def test_an_items_fields_and_earlier_outputs_keep_their_types(studio, echo):
    body = {"id": "${item.id}", "tag": "${item.tags[0]}", "of": "${steps.load.json.total}"}
    item = '{"id":9007199254740993,"tags":["7"],"kg":1.50}'

    _, sent = bodies(
        studio, echo, body | {"say": "${item.kg} kg"}, f'{{"total":1,"items":[{item}]}}'
    )

    assert list(map(json.loads, sent)) == [
        {"id": 9007199254740993, "tag": "7", "of": 1, "say": "1.50 kg"}
    ]


def test_a_whole_item_is_what_the_array_held(studio, echo):
    items = [7, "7", True, "[1]", [1], {"a": None}]

    _, sent = bodies(studio, echo, {"it": "${item}"}, json.dumps({"items": items}))

    assert [json.loads(each)["it"] for each in sent] == items


def test_a_missing_field_fails_its_item_by_name_and_sends_nothing(studio, echo):
    detail, sent = bodies(studio, echo, {"id": "${item.id}"}, '{"items": [{"number": 1}]}')

    assert (ending(detail), sent) == (("failed", "WORKFLOW_STEP_FAILED"), [])
    assert "'item.id' has no value: the item has no such field" in detail["finalError"]


@pytest.mark.parametrize(
    ("items", "results"),
    [
        ("[]", "[]"),
        ('[{"a": 1.50}]', '[{"a": 1.50}]'),
        ('["a\\n---\\nb", [1]]', '["a\\n---\\nb",[1]]'),
    ],
)
def test_results_are_an_array_however_many_there_are(studio, items, results):
    each = step("each", "foreach", sub_step_type="transform")

    detail = studio.bind(workflow(each, assign("all", "${steps.each.results}"))).run(items)

    assert detail["finalOutput"] == results


def test_a_while_reads_earlier_steps_and_has_a_result_for_each_round(studio):
    rounds = step(
        "rounds",
        "while",
        step="assign",
        sub_param_value='{"n": ${add(iteration, limit)}}',
        condition="lt(iteration, limit)",
    )
    read = assign("read", "${steps.rounds.results.1.n} ${steps.rounds.results}")

    detail = studio.bind(workflow(assign("limit", "2"), rounds, read)).run()

    assert detail["finalOutput"] == '3 [{"n": 2},{"n": 3}]'


def test_variables_called_state_run_and_item_are_still_the_workflows_own(studio):
    names = ("state", "run", "item", "run.started_at")
    sets = [step(f"set{i}", "assign", target=name, value=f"v{i}") for i, name in enumerate(names)]
    read = assign("read", "${state} ${run} ${item} ${run.started_at}")
    each = step("each", "foreach", sub_step_type="assign", sub_param_value="${state}/${item}")

    detail = studio.bind(workflow(*sets, read, each)).run()

    assert steps_of(detail)["read"]["outputPreview"] == "v0 v1 v2 v3"
    assert detail["finalOutput"] == "v0/v0 v1 v2 v3"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("prompt: '${item.id}'", "Only the child of a foreach"),
        (
            "type: parallel, parameters: {sub_param_prompt: '${item}'}",
            "Only the child of a foreach",
        ),
        ("prompt: '${steps.first.results}'", "a loop has results"),
        ("type: cache, parameters: {sub_param_prompt: '${first}'}", "write a cache_key"),
        ("prompt: '${run.finished}'", "run.started_at"),
    ],
)
def test_mistakes_are_found_before_a_run(fields, words):
    [error] = errors(workflow_of(f"- {{id: first}}\n- {{id: b, {fields}}}"))
    assert words in str(error)
