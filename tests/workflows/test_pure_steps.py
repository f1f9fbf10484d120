"""Pure steps give the same run whether they are evaluated together or one by one."""

import json
import random
import tracemalloc
from datetime import timedelta

import pytest

from tests.support.studio import assign, delegate, ending, ok, step, workflow
from tests.support.timing import messages_lost
from workflows import limits
from workflows.models import Run, values
from workflows.runs import engine

PROMPTS = ('[{"n": 1}, "7", 7, "", {"n": null}]', "a\n---\n\n---\nb", "3")
COLUMNS = ("label", "status", "index", "branch_key", "assigns", "error_code", "call_depth")


def history(member, prompt):
    with messages_lost():
        started = member.start(prompt)
    engine.advance(started.id)
    run = Run.objects.get(pk=started.id)
    steps = [
        (
            *(getattr(row, column) for column in COLUMNS),
            *(
                values.encode(values.load(run, ref) or "")
                for ref in (row.input_ref, row.output_ref)
            ),
            row.error,
            bool(row.started_at and row.ended_at),
        )
        for row in run.steps.all()
    ]
    return run.status, run.error, values.load(run, run.output_ref), run.step_count, steps


def random_steps(rng, count):
    for number in range(count):
        name, earlier = f"s{number}", f"s{rng.randrange(number)}" if number else ""
        known = ["${input}", "x${input}", "${add(input, 1)}", '["p", {"n": 2}]']
        if earlier:
            known += [
                f"${{default(steps.{earlier}.output, 'none')}}",
                f"${{steps.{earlier}.success}}:${{steps.{earlier}.branch_key}}",
                f"${{default(steps.{earlier}.json.n, default(shared, '0'))}}",
            ]
        value, skip = rng.choice(known), {"on_error": {"strategy": "skip"}}
        child = rng.choice(["${item.n}", "<${input}>", "${input}", rng.choice(known)])
        yield rng.choice(
            [
                step(name, "assign", skip, target="shared", value=value),
                step(name, "assign", skip, target=earlier or "shared", value=value),
                step(name, "transform", skip, op=rng.choice(["uppercase", "identity"])),
                step(name, "foreach", skip, sub_step_type="assign", sub_param_value=child),
                step(name, "parallel", skip, sub_step_type="assign", sub_param_value=value),
                step(name, "checkpoint", name=name),
                delegate(name, "child", **skip),
            ]
        )


@pytest.mark.parametrize("seed", range(8))
def test_the_history_is_the_same_either_way(studio, monkeypatch, seed):
    first = step("first", "assign", target="shared", value="${input}")
    child = workflow(assign("a", "${input}"), assign("b", "(${a_value})"), name="child")
    text = workflow(first, *random_steps(random.Random(seed), 12))
    member = studio.bind(text, {"child": child})

    together = [history(member, prompt) for prompt in PROMPTS]
    monkeypatch.setattr(limits, "AHEAD_TIME", timedelta(0))

    assert together == [history(member, prompt) for prompt in PROMPTS]


def test_a_backward_jump_reads_the_latest_values(studio):
    text = workflow(
        step("count", "assign", target="n", value="${add(input, 1)}"),
        step("done", "switch", {"branches": {"5": "end", "_default": "count"}}, on="${n}"),
        assign("end", "${n} ${steps.count.output} ${steps.done.branch_key}"),
    )

    status, _, output, step_count, _ = history(studio.bind(text), "0")

    assert (status, output, step_count) == ("completed", "5 5 5", 11)


def test_children_that_were_left_out_are_performed_later(studio, monkeypatch):
    monkeypatch.setattr(limits, "AHEAD_CHARS", 2)
    each = step("each", "foreach", sub_step_type="transform", sub_param_op="uppercase")

    _, _, output, _, _ = history(studio.bind(workflow(each)), json.dumps(list("abcde")))

    assert output.items == tuple("ABCDE")


@pytest.mark.parametrize("limit", ["STEPS_PER_RUN", "RUN_BYTES"])
def test_a_run_cannot_pass_its_limits_by_ending_in_the_same_commit(studio, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    member = studio.bind(workflow(*(assign(f"s{n}", f"v{n}") for n in range(4))))
    with messages_lost():
        run = member.start()

    engine.advance(run.id)

    assert ending(ok(run.get())) == ("failed", "WORKFLOW_LIMIT_EXCEEDED")


def test_steps_that_pass_their_input_on_share_one_copy_of_it(studio, monkeypatch):
    monkeypatch.setattr(limits, "STEPS_IN_SEQUENCE", 200)
    monkeypatch.setattr(limits, "AHEAD_TIME", timedelta(minutes=1))
    text = workflow(
        assign("same", "${input}"),
        step("again", "switch", {"branches": {"_default": "same"}}, on="x"),
    )
    prompt = "x" * 200_000
    with messages_lost():
        run = studio.bind(text).start(prompt)

    tracemalloc.start()
    try:
        engine.advance(run.id)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert Run.objects.get(pk=run.id).step_count == 200
    assert peak < 50 * len(prompt)
