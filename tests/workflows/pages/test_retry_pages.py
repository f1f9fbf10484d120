"""Retrying a run from its page, and running it again."""

import json

import pytest
from playwright.sync_api import expect

from connected_services import vault
from connected_services.execution.checkpoints import Checkpoint
from tests.support.pages import scrolls_sideways
from tests.support.schedules import schedule
from tests.support.studio import Run, assign, ok, step, titles, workflow, write, write_each
from tests.support.timing import at_once, paused
from tests.workflows.pages.test_journey import click
from tests.workflows.pages.visits import Drafted, run_page, section, values, words
from tests.workflows.test_files import upload
from tests.workflows.test_retrying import SEVEN, failed, refuse, sent, timed_out
from workflows import limits, models
from workflows.models import Workflow

PHONE = {"viewport": {"width": 375, "height": 700}}


@pytest.fixture
def start(me, studio):
    """Binds a workflow whose writes need no approval, and starts it from the browser."""

    def bind_and_start(text, prompt=""):
        member = studio.bind(text, unattended=True)
        found = Workflow.objects.get(workflow_id=member.bound["workflowId"])
        return Drafted(studio, found).start(me, prompt)

    return bind_and_start


@pytest.fixture
def part_way(start, tracker):
    """A loop that has filed five items of seven."""
    refuse(tracker, times=2, after=3)
    return failed(start(workflow(write_each("each", tracker, at_once=1)), json.dumps(SEVEN)))


def confirm_again(visitor, run):
    shown = values(visitor.read_page(run_page(run, "again")), "shown")
    return visitor.post(run_page(run, "again"), data={"shown": shown})


def led_to(run, response):
    assert response.is_redirect, words(response.text)
    return Run(run.api, run.member_url, response.headers["Location"].split("/")[-3])


def test_retry_goes_on_and_the_two_pages_link_to_each_other(browse, owner, part_way, tracker):
    page = browse(owner, run_page(part_way))

    click(page, "Retry")

    expect(page.locator("#outcome")).to_contain_text("Completed")
    assert (sorted(titles(tracker)), sent(tracker)) == (SEVEN, 9)
    page.locator("#steps summary").click()
    expect(page.get_by_text("from an earlier run")).to_have_count(5)
    second = page.url
    click(page, "a run that failed", "link")
    expect(page.locator("#outcome")).to_contain_text("Failed")
    expect(page.locator("#retry, #again")).to_have_count(0)
    click(page, "See that run", "link")
    expect(page).to_have_url(second)


def test_an_uncertain_write_is_settled_from_the_refusal(browse, owner, person, start, tracker):
    tracker.fault("POST", drop="after")
    with paused(Checkpoint.AFTER_CLAIM, tracker) as held:
        run = start(workflow(write("file", tracker, timeout_ms=600_000)))
        lost = held()
        timed_out(run)
    person.until(lost, "uncertain")
    page = browse(owner, run_page(run), **PHONE)
    expect(page.get_by_role("link", name="Resolve POST /issues")).to_be_visible()

    click(page, "Retry")

    expect(page.locator("#refusal")).to_contain_text("step 'file' may or may not have happened")
    click(page, "See the write", "link")
    assert lost["call_id"] in page.url
    ok(person.act(lost, "resolve", effect="applied"))
    page.goto(run_page(run))
    click(page, "Retry")
    expect(page.locator("#outcome")).to_contain_text("Completed")
    assert sent(tracker) == 1


def test_run_again_first_lists_the_writes_that_it_would_repeat(browse, owner, part_way, tracker):
    page = browse(owner, run_page(part_way), **PHONE)

    click(page, "Run again…", "link")

    expect(page.locator("#repeated h2")).to_have_text("It would repeat 7 writes")
    expect(page.get_by_text("the service may have acted on it")).to_have_count(2)
    assert (scrolls_sideways(page), sent(tracker)) == (False, 7)
    click(page, "Yes, run it again")
    expect(page.locator("#outcome")).to_contain_text("Completed")
    expect(page.locator("#previous")).to_contain_text("starts an earlier run over")
    assert len(titles(tracker)) == 12


@pytest.mark.parametrize("route", ["retry", "again"])
def test_a_double_press_makes_one_run(me, part_way, route):
    form = {"shown": values(me.read_page(run_page(part_way, "again")), "shown")}

    answers = at_once(*[lambda: me.post(run_page(part_way, route), data=form)] * 3)

    assert len({led_to(part_way, each).id for each in answers}) == 1
    led_to(part_way, answers[0]).until("completed")


def test_a_run_is_retried_or_run_again_but_not_both(me, part_way, tracker):
    form = {"shown": values(me.read_page(run_page(part_way, "again")), "shown")}
    refuse(tracker, after=1)
    second = failed(led_to(part_way, me.post(run_page(part_way, "retry"))))

    assert "has been retried" in words(me.post(run_page(part_way, "again"), data=form).text)
    assert "repeat 9 writes" in section(me.read_page(run_page(second, "again")), "repeated")
    led_to(second, confirm_again(me, second)).until("completed")
    assert "has been started over" in words(me.post(run_page(second, "retry")).text)
    assert sent(tracker) == 7 + 2 + 7


def test_an_agents_run_is_run_again_with_its_files_and_only_it_retries(me, studio, agent):
    read = step("read", "tool_call", tool="document_extract", arguments="{}")
    member = studio.bind(
        workflow(assign("said", "${input}"), read, step("no", "guard", check="max_length", max=1))
    )
    run = failed(member.seen_by(agent).start("Hi", inputParts=[upload(b"Hello")]))
    assert 'id="retry"' not in me.read_page(run_page(run))
    assert me.post(run_page(run, "retry")).status_code == 403
    assert "1 uploaded file" in me.read_page(run_page(run, "again"))

    detail = led_to(run, confirm_again(me, run)).seen_by(studio.api).until()

    assert detail["input"] == "Hi"
    read = models.StepRun.objects.get(run=detail["summary"]["runId"], label="read")
    assert (
        json.loads(me.read_page(run_page(read.run, f"values/{read.output_ref}")))["text"] == "Hello"
    )


def test_a_stale_page_starts_nothing(me, studio, part_way, tracker):
    form = {"shown": values(me.read_page(run_page(part_way, "again")), "shown")}
    workflow_id = Workflow.objects.get(runs=part_way.id).workflow_id
    studio.bind(workflow(write("other", tracker)), unattended=True, workflowId=workflow_id)

    stale = me.post(run_page(part_way, "again"), data=form)

    assert (stale.status_code, ok(part_way.get())["nextRunId"]) == (409, None)
    assert "may write something else" in stale.text


def test_others_in_the_scope_neither_retry_nor_see_the_writes(
    visit, sandbox, shared_studio, colleague
):
    user = sandbox.user("Binder")
    colleague("binder", user)
    run = failed(shared_studio.bind(workflow(step("check", "guard"))).start())
    other = visit(user)

    assert 'id="again"' not in other.read_page(run_page(run))
    assert other.get(run_page(run, "again")).status_code == 403
    assert other.post(run_page(run, "retry")).status_code == 403


def test_an_expired_input_is_not_run_again(me, part_way):
    vault.drop_all(f"run:{part_way.id}:")

    response = me.get(run_page(part_way, "again"))

    assert (response.status_code, "input is no longer kept" in response.text) == (410, True)


def test_a_long_list_of_writes_has_pages(me, part_way, monkeypatch):
    monkeypatch.setattr(limits, "SHOWN_STEPS", 5)

    assert "6 to 7 of 7" in words(me.read_page(run_page(part_way, "again"), page=2))


def test_a_schedules_run_is_run_again_as_the_schedule(me, studio, tracker):
    member = studio.bind(workflow(write("file", tracker, "${input}")), unattended=True)
    run = schedule(member, prompt="a", confirmedCallSiteIds=["triage/file"]).fire()
    run.until("completed")

    again = led_to(run, confirm_again(me, run))

    assert again.until("completed")["summary"]["mode"] == "durable"
    assert titles(tracker) == ["a", "a"]
    assert "by the schedule" in words(me.read_page(run_page(again)))


def test_studio_shows_the_values_of_a_retry_whose_workflow_lost_a_step(me, studio, tracker):
    def bind(name, **fields):
        each = step("each", "foreach", sub_step_type="workflow_call", sub_param_workflow="child")
        each["parameters"]["max_concurrent_workers"] = 1
        child = workflow(write(name, tracker, "${input}"), name="child")
        return studio.bind(workflow(each), {"child": child}, unattended=True, **fields)

    refuse(tracker, after=1)
    run = failed((member := bind("old")).start('["a", "b"]'))
    bind("new", workflowId=member.bound["workflowId"])
    (second := run.retry()).until("completed")

    drafted = Drafted(studio, Workflow.objects.get(runs=run.id))
    steps = ok(me.get(drafted.url(f"values/{second.id}")))["steps"]

    assert sorted(each["id"] for each in steps) == ["each", "new"]
