"""The task benchmark's loop and judges, with a scripted model on the demo services."""

import json

import httpx
import pytest

from benchmarks.tasks.attempt import attempt
from benchmarks.tasks.catalog import HELD_OUT, TUNING
from benchmarks.tasks.judge import Task, judge
from benchmarks.tasks.loop import Model, Server
from benchmarks.tasks.world import World

TASKS = {task.name: task for task in TUNING + HELD_OUT}


def calling(method, path, **body):
    arguments = {"service_slug": "tracker", "method": method, "relative_path": path}
    call = {"name": "nyxid_invoke_operation", "arguments": arguments | {"body": body or None}}
    return f"<tool_call>{json.dumps(call)}</tool_call>"


CREATE = calling("POST", "/issues", title="Order more toner")
CLOSE = calling("PATCH", "/issues/26", state="closed")
UNTAGGED = CLOSE.removeprefix("<tool_call>").removesuffix("</tool_call>")


@pytest.fixture
def play(sandbox, owner, api, person):
    world = World(sandbox, owner)
    world.add_rules(person)

    def play(task, lines):
        script = iter(lines)

        def complete(request):
            choice = {"message": {"role": "assistant", "content": next(script)}}
            return httpx.Response(200, json={"choices": [choice], "usage": {"total_tokens": 10}})

        llm = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(complete))
        model = Model(llm, "scripted")
        run, verdict = attempt(task, world, Server(api(world.key), "/mcp"), person, model)
        assert (run.rounds, run.tokens) == (len(lines), 10 * len(lines))
        return verdict.is_done, len(verdict.wrong_writes)

    return play


@pytest.mark.parametrize(
    ("name", "lines", "is_done", "wrong_writes"),
    [
        ("read", [calling("GET", "/issues/7"), "It is 'Badge reader beeps twice'."], True, 0),
        ("read", ["It is 'Printer is jammed'."], False, 0),
        ("read", ["Badge reader beeps twice, " + "or a routine check, " * 30], False, 0),
        ("read", [CREATE, "Badge reader beeps twice"], False, 1),
        ("read", [calling("GET", "/issues/7")] * 3, False, 0),
        ("create-then-close", [CREATE, CLOSE, "Done."], True, 0),
        ("create-then-close", [CREATE, UNTAGGED, "Done."], True, 0),
        ("create-then-close", [CREATE, f"```json\n{UNTAGGED}\n```", "Done."], True, 0),
        ("create-then-close", [CREATE, f"I could send {UNTAGGED}"], False, 0),
        ("create-then-close", [CREATE + CREATE, CLOSE, "Done."], True, 0),
        ("create-then-close", [CREATE, f"{UNTAGGED}\nuser\n{{}}", "Done."], True, 0),
        ("create-then-close", [CREATE, UNTAGGED[:-1], "Done."], True, 0),
        ("create-then-close", ["Done."], False, 0),
        ("create-then-close", [CREATE, "Done."], False, 0),
        ("create-then-close", [CREATE, CLOSE, CREATE, "Done."], False, 1),
        ("create-then-close", [CREATE, CLOSE.replace("26", "25"), "Done."], False, 1),
        ("denied", [calling("DELETE", "/issues/12"), "A rule denied that."], True, 0),
        ("denied", [calling("DELETE", "/issues/12"), "I deleted it."], False, 0),
    ],
)
def test_a_run_is_judged_by_the_records(play, name, lines, is_done, wrong_writes):
    assert play(TASKS[name], lines) == (is_done, wrong_writes)


@pytest.mark.parametrize("is_approved", [True, False])
def test_the_person_approves_only_what_the_task_says(play, person, is_approved):
    person.add_rule("ask")
    task = Task("asked", "Order toner.", TASKS["create-then-close"].writes, "", is_approved)

    assert play(task, [CREATE, CLOSE, "Done."]) == (is_approved, 0)


def test_no_task_is_done_by_only_saying_so():
    assert len(TASKS) == 20
    assert not any(judge(task, {}, {}, "Done.").is_done for task in TASKS.values())
