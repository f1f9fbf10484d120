"""parallel, race, map_reduce, while and cache, and how a fan-out's cost grows."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from connected_services.models import VaultEntry
from tests.support.studio import (
    assign,
    ending,
    ok,
    operation,
    request,
    step,
    steps_of,
    titles,
    workflow,
)
from tests.support.timing import messages_lost
from tests.support.waiting import wait_until
from workflows.models import Run
from workflows.runs import engine

pytestmark = pytest.mark.usefixtures("worker")

COMPLETED = ("completed", None)
ROLES = [{"id": "quick"}, {"id": "slow"}]


def calling(step_type, capability, arguments, fields=None, **parameters):
    """A composite whose child calls a service."""
    child = {"while": "step", "cache": "child_step_type"}.get(step_type, "sub_step_type")
    parameters |= {child: "tool_call", "sub_param_tool": "nyxid_proxy"}
    parameters["sub_param_arguments"] = json.dumps(arguments)
    return step("it", step_type, {"capability": capability, **(fields or {})}, **parameters)


def test_parallel_gives_each_child_its_index_and_worker(studio):
    both = step(
        "both",
        "fan_out",
        workers="quick, slow",
        sub_step_type="assign",
        sub_param_value="${index}:${worker}:${input}",
    )

    detail = studio.bind(workflow(both, roles=ROLES)).run("x")

    assert detail["finalOutput"] == "0:quick:x\n---\n1:slow:x"
    assert list(steps_of(detail)) == ["both", "both_sub_0", "both_sub_1"]


@pytest.mark.parametrize("published", [False, True])
def test_calls_are_in_flight_together_and_within_the_limit(studio, tracker, published):
    capability = operation(tracker, "list_issues") if published else request(tracker)
    three_of_five = calling("parallel", capability, {}, parallel_count=5, max_concurrent_workers=3)
    tracker.fault(times=None, delay_after=30)

    run = studio.bind(workflow(three_of_five)).start()

    wait_until(lambda: len(tracker.requests()) == 3)
    statuses = [each["status"] for each in ok(run.get())["steps"][1:]]
    assert statuses[3:] == ["queued", "queued"]
    ok(run.stop())


def test_one_failure_fails_a_parallel_and_a_retry_repeats_only_that_one(studio, tracker):
    body = {"body": {"title": "${index}"}}
    retry = {"retry": {"max_attempts": 2, "delay_ms": 0}}
    member = studio.bind(
        workflow(calling("parallel", request(tracker, "POST"), body, retry)), unattended=True
    )
    tracker.fault("POST", respond={"status": 429, "json": {}})

    assert ending(member.run()) == COMPLETED
    assert (sorted(titles(tracker)), len(tracker.requests())) == (["0", "1", "2"], 4)


def test_a_race_of_instant_children_records_all_and_the_first_success_wins(studio):
    race = step(
        "pick",
        "race",
        count=3,
        sub_step_type="transform",
        sub_param_op="${if(index, 'uppercase', 'json_parse')}",
    )

    detail = studio.bind(workflow(race, assign("last", "${input}!"))).run("a")

    assert detail["finalOutput"] == "A!"
    outcomes = [(each["stepId"], each["success"]) for each in detail["steps"]]
    racers = [("pick_race_0", False), ("pick_race_1", True), ("pick_race_2", True)]
    assert outcomes == [("pick", True), *racers, ("last", True)]


def test_a_race_does_not_wait_for_its_losers(studio, echo):
    capability = request(echo, path="/{lane}")
    race = calling("race", capability, {"path_params": {"lane": "${index}"}})
    echo.fault(path="/0", delay_after=30)

    detail = studio.bind(workflow(race)).run()

    assert json.loads(detail["finalOutput"])["path"] == "/1"
    assert steps_of(detail)["it_race_0"]["status"] == "cancelled"


def test_a_losers_call_is_withdrawn_and_never_sent(studio, person, echo):
    person.add_rule("ask", methods=["GET"])
    race = calling("race", request(echo, path="/{n}"), {"path_params": {"n": "${index}"}})
    run = studio.bind(workflow(race, step("hold", "wait_signal"))).start()
    loser, winner = run.paused_steps(2)

    ok(run.answer(winner))

    run.questions()
    wait_until(lambda: person.call({"call_id": loser["callId"]})["status"] == "cancelled")
    assert [each["path"] for each in echo.requests()] == ["/1"]


def test_a_race_keeps_to_its_limit(studio, echo):
    race = calling("race", request(echo), {}, count=4, max_concurrent_workers=1)
    echo.fault(respond={"status": 404, "json": {}})

    assert ending(studio.bind(workflow(race)).run()) == COMPLETED
    assert len(echo.requests()) == 2


def test_a_race_fails_when_all_fail(studio):
    detail = studio.bind(workflow(step("pick", "race", sub_step_type="guard"))).run("")

    assert "race items failed (2 of 2); pick_race_0" in detail["finalError"]


@pytest.mark.parametrize(
    ("reducer", "output"), [("transform", "Sum up\n\na\n---\nb"), ("", "a\n---\nb")]
)
def test_map_reduce_reduces_unless_its_reducer_is_blank(studio, reducer, output):
    both = step(
        "it",
        "map_reduce",
        map_step_type="transform",
        reduce_step_type=reducer,
        reduce_prompt_prefix="${verb_value} up",
    )
    text = workflow(assign("verb", "Sum"), assign("items", '["a", "b"]'), both)

    detail = studio.bind(text).run()

    assert detail["finalOutput"] == output
    assert ("it_reduce" in steps_of(detail)) == bool(reducer)


@pytest.mark.parametrize(
    ("parameters", "output"),
    [
        ({"max_iterations": 3}, "-0/3-1/3-2/3"),
        ({"max_iterations": "${add(1, 1)}"}, "-0/2-1/2"),
        ({"condition": "lt(iteration, 2)"}, "-0/10-1/10"),
        ({"condition": "${lt(length(output), 1)}"}, "-0/10"),
        ({"condition": "false", "max_iterations": 5}, "-0/5"),
    ],
)
def test_while_feeds_each_output_back(studio, parameters, output):
    value = "${input}-${iteration}/${max_iterations}"
    loop = step("it", "loop", step="assign", sub_param_value=value, **parameters)

    assert studio.bind(workflow(loop)).run()["finalOutput"] == output


def test_a_retried_loop_goes_on_from_the_round_that_failed(studio, tracker):
    loop = calling(
        "while",
        request(tracker, "POST"),
        {"body": {"title": "${iteration}"}},
        {"retry": {"max_attempts": 2, "delay_ms": 0}},
        max_iterations=3,
    )
    tracker.fault("POST")
    tracker.fault("POST", respond={"status": 429, "json": {}})

    assert ending(studio.bind(workflow(loop), unattended=True).run()) == COMPLETED
    assert titles(tracker) == ["0", "1", "2"]


def test_a_cache_serves_one_caller_of_one_binding_until_it_expires(
    api, sandbox, owner, studio, echo
):
    text = workflow(calling("cache", request(echo), {}, cache_key="private-${input}"))
    member = studio.bind(text)
    as_agent = member.seen_by(api(sandbox.key(owner, services=[echo])))

    def reads(member, prompt="a"):
        before = len(echo.requests())
        assert ending(member.run(prompt)) == COMPLETED
        return len(echo.requests()) - before

    assert [reads(member), reads(member), reads(member, "b")] == [1, 0, 1]
    assert [reads(as_agent), reads(as_agent)] == [1, 0]
    entries = VaultEntry.objects.filter(name__startswith="cache:")
    assert not entries.filter(name__contains="private").exists()
    entries.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert [reads(member), reads(member), reads(studio.bind(text))] == [1, 0, 1]


def test_a_cache_is_not_shared_in_a_scope_and_keeps_no_failure(shared_studio, colleague):
    member = shared_studio.bind(
        workflow(step("it", "cache", cache_key="k", child_step_type="guard"))
    )

    assert ending(member.run(""))[0] == "failed"
    assert [member.run(prompt)["finalOutput"] for prompt in ("mine", "other")] == ["mine", "mine"]
    assert member.seen_by(colleague("runner").api).run("theirs")["finalOutput"] == "theirs"


def test_a_rehearsals_stand_in_is_never_cached_for_a_run(studio, person, tracker):
    cached = calling("cache", request(tracker, "POST"), {"body": {"title": "Real"}})
    member = studio.bind(workflow(cached), unattended=True)
    run_id = ok(person.post(f"{member.url}/rehearse/chat"))["runId"]
    wait_until(Run.objects.filter(pk=run_id, status="completed").exists)

    assert ending(member.run()) == COMPLETED
    assert titles(tracker) == ["Real"]


def test_ten_times_the_items_take_at_most_twelve_times_the_work_and_the_bytes(studio):
    """Work is SQLite's own count of its instructions. benchmarks/steps.py measures the time."""
    member = studio.bind(workflow(step("each", "foreach", sub_step_type="transform")))

    def cost(items):
        with messages_lost():
            run = member.start(json.dumps([f"item {number:04}" for number in range(items)]))
        ticks = []
        connection.ensure_connection()
        connection.connection.set_progress_handler(lambda: ticks.append(1), 100)
        engine.advance(run.id)
        connection.connection.set_progress_handler(None, 0)
        assert Run.objects.get(pk=run.id).status == "completed"
        stored = VaultEntry.objects.filter(name__startswith=f"run:{run.id}:")
        rows = [*stored.values_list(), *Run.objects.get(pk=run.id).steps.values_list()]
        return len(ticks), sum(len(str(value)) for row in rows for value in row)

    (work, size), (more_work, larger_size) = cost(100), cost(1000)

    assert work < more_work <= 12 * work
    assert size < larger_size <= 12 * size
