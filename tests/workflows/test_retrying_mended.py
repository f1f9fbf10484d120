"""Going on from a failed run after its workflow has been bound again."""

import json

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    assign,
    call_each,
    delegate,
    ok,
    request,
    step,
    titles,
    workflow,
    write,
    write_each,
)
from tests.workflows.test_retrying import failed, refuse, sent
from workflows.models import Workflow

pytestmark = pytest.mark.usefixtures("worker")

CHANGED = (409, "WORKFLOW_STEP_CHANGED")


@pytest.fixture
def mended(studio):
    """Runs one text until it fails, and binds another. Gives the failed run."""

    def mend(before, after, prompt="", children=(None, None)):
        member = studio.bind(before, children[0], unattended=True)
        run = failed(member.start(prompt))
        studio.bind(after, children[1], unattended=True, workflowId=member.bound["workflowId"])
        return run

    return mend


@pytest.fixture
def writes(tracker):
    """Makes a workflow whose steps each file their own name. "b=x" is step b, filing x."""

    def make(names, **root):
        parts = (name.partition("=") for name in names.split())
        return workflow(*(write(name, tracker, title or name) for name, _, title in parts), **root)

    return make


def differing(run):
    response = run.post_retry()
    assert refusal(response) == CHANGED
    assert f"'{response.json()['details']['stepId']}'" in response.json()["message"]
    return response.json()["details"]["stepId"]


@pytest.mark.parametrize(
    ("after", "filed"),
    [("a b c=x", "abx"), ("a b x", "abx"), ("a b x c", "abxc"), ("a b c x", "abcx")],
)
def test_the_failed_step_and_what_follows_may_change(mended, writes, tracker, after, filed):
    refuse(tracker, after=2)
    run = mended(writes("a b c"), "# Mended\n" + writes(after, name="renamed"))

    detail = run.retry().until("completed")

    assert (titles(tracker), sent(tracker)) == (list(filed), len(filed) + 1)
    assert detail["summary"]["revisionId"] != ok(run.get())["summary"]["revisionId"]


@pytest.mark.parametrize(
    ("after", "step_id"),
    [
        ("a b=x c", "b"),
        ("a c", "b"),
        ("x a b c", "a"),
        ("a x b c", "a"),
        ("a c b", "c"),
        ("c a b", "c"),
        ("b a c", "a"),
    ],
)
def test_a_finished_step_may_not_change_go_or_move(mended, writes, tracker, after, step_id):
    refuse(tracker, after=2)

    assert differing(mended(writes("a b c"), writes(after))) == step_id
    assert sent(tracker) == 3


def test_a_step_is_not_put_in_behind_a_branch(mended, tracker):
    choose = step("choose", "switch", {"branches": {"x": "x", "_default": "file"}})
    last = write("file", tracker, "file"), assign("x", "x")
    refuse(tracker)

    run = mended(workflow(choose, *last), workflow(choose, write("new", tracker), *last))

    assert (differing(run), sent(tracker)) == ("choose", 1)


def test_a_finished_model_step_keeps_its_role(mended, owner, settings):
    def asking(prompt):
        steps = (
            step("ask", "llm_call", {"role": "clerk"}),
            step("check", "guard", check="json_valid"),
        )
        return workflow(*steps, roles=[{"id": "clerk", "system_prompt": prompt}])

    settings.LLM_MODEL = "gpt-site"
    owner.script_model({"answer": "Hello"})

    assert differing(mended(asking("Be brief."), asking("Answer in JSON."), "Hi")) == "ask"


def test_a_loops_child_is_mended_for_the_items_that_failed(mended, tracker):
    def each(title):
        return workflow(call_each("each", request(tracker, "POST"), {"body": {"title": title}}, 1))

    items = json.dumps([{"name": "a"}, {}, {"name": "c"}])
    run = mended(each("${item.name}"), each("${default(item.name, 'none')}"), items)

    run.retry().until("completed")

    assert (titles(tracker), sent(tracker)) == (["a", "c", "none"], 3)


@pytest.mark.parametrize("written", [0, 1])
def test_a_loop_gets_other_items_only_if_none_is_done(mended, tracker, written):
    def each(items):
        loop = write_each("each", tracker, at_once=1)
        loop["parameters"]["items"] = items
        return workflow(loop)

    refuse(tracker, times=2 - written, after=written)
    run = mended(each('["a", "b"]'), each('["a", "y", "z"]'))

    if written:
        assert (differing(run), titles(tracker)) == ("each", ["a"])
    else:
        run.retry().until("completed")
        assert titles(tracker) == ["a", "y", "z"]


def test_a_called_workflow_is_mended_from_its_failed_step_on(mended, studio, writes, tracker):
    outer = workflow(delegate("all", "child"))
    refuse(tracker, after=1)
    children = [{"child": writes(names, name="child")} for names in ("a b", "a=x b")]
    run = mended(outer, outer, children=children)

    assert run.post_retry().json()["details"] == {"stepId": "a", "workflowName": "child"}

    workflow_id = Workflow.objects.get(runs=run.id).workflow_id
    studio.bind(outer, {"child": writes("a b=y", name="child")}, True, workflowId=workflow_id)
    run.retry().until("completed")
    assert titles(tracker) == ["a", "y"]


def test_a_call_that_has_done_nothing_may_call_another_workflow(mended, writes, tracker):
    children = {name: writes(name, name=name) for name in ("one", "two")}
    refuse(tracker)

    run = mended(*(workflow(delegate("all", name)) for name in children), "", (children, children))

    run.retry().until("completed")
    assert titles(tracker) == ["two"]


def test_a_called_workflow_that_has_finished_may_not_grow(mended, writes, tracker):
    outer = workflow(delegate("all", "child"), write("last", tracker))
    refuse(tracker, after=1)
    children = [{"child": writes(names, name="child")} for names in ("a", "a b")]

    assert differing(mended(outer, outer, children=children)) == "a"
