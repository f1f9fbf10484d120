"""Fan-outs against a sandbox that enforces a rate limit."""

import time
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from connected_services import limits
from connected_services.execution import pacing
from connected_services.execution.sweep import sweep_calls
from connected_services.models import Call
from connected_services.models.pace import Pace
from tests.support.studio import (
    call_each,
    ending,
    operation,
    titles,
    workflow,
    write,
    write_each,
)
from tests.support.waiting import wait_until
from workflows.models import Run, StepRun
from workflows.runs import engine

pytestmark = pytest.mark.usefixtures("worker")

RATE = 10


@pytest.fixture
def paced(settings, sandbox, db):
    settings.NYXID_RATE_LIMIT = RATE
    yield
    Pace.objects.all().delete()


def swept_until_ended(run):
    """It looks seldom: a busy poll in this process would slow the worker below any rate."""
    ended = Run.objects.filter(pk=run.id).exclude(ended_at=None)
    wait_until(lambda: time.sleep(0.2) or sweep_calls() or ended.exists())
    return ending(run.until())


@pytest.mark.past_limit("PACING_BURST")
def test_turns_are_spaced_after_one_seconds_burst(paced):
    Pace.objects.all().delete()
    before = timezone.now()

    turns = [pacing.reserve_turn(requests) for requests in (1, 30, 1)]

    assert before - limits.PACING_BURST <= turns[0] < before
    assert [later - turn for turn, later in pairwise(turns)][1] == timedelta(seconds=3)


# NyxID's own limit, and one so low that even a slow machine would exceed it unpaced.
@pytest.mark.parametrize(("rate", "burst", "count"), [(RATE, 30, 40), (2, 6, 14)])
def test_a_wide_fan_out_of_writes_is_never_turned_away(
    paced, settings, studio, owner, tracker, rate, burst, count
):
    items = [f"Item {number}" for number in range(count)]
    member = studio.bind(workflow(write_each("file", tracker, at_once=200)), unattended=True)
    settings.NYXID_RATE_LIMIT = rate
    owner.limit_rate(rate, burst)

    assert swept_until_ended(member.start("\n---\n".join(items))) == ("completed", None)

    assert sorted(titles(tracker)) == sorted(items)
    assert [each["error_code"] for each in tracker.proxy_requests()] == [None] * count


def test_a_write_that_nyxid_turns_away_goes_later_on_the_same_approval(studio, tracker):
    run = studio.bind(workflow(write("file", tracker, "Once"))).start()
    tracker.fault("POST", nyxid_error=1005, retry_after=1)

    run.answer(*run.paused_steps()).raise_for_status()

    assert swept_until_ended(run) == ("completed", None)
    assert (len(tracker.proxy_requests("POST")), titles(tracker)) == (2, ["Once"])


def test_a_providers_own_429_is_the_steps_failure(studio, tracker):
    member = studio.bind(workflow(write("file", tracker)), unattended=True)
    tracker.fault("POST", respond={"status": 429, "json": {"message": "Slow down"}})

    assert ending(member.run()) == ("failed", "NYXID_PROXY_HTTP_429")
    assert len(tracker.proxy_requests("POST")) == 1


def test_the_catalog_reads_of_published_operations_take_turns_too(paced, studio, owner, tracker):
    reading = call_each("read", operation(tracker, "list_issues"), {})
    member = studio.bind(workflow(reading))
    start = timezone.now() + timedelta(seconds=1)
    Pace.objects.update_or_create(pk=1, defaults={"next_turn_at": start})

    assert ending(member.run("a\n---\nb")) == ("completed", None)

    assert Pace.objects.get().next_turn_at - start >= timedelta(seconds=4 / RATE)


@pytest.mark.past_limit("PACING_SLEEP")
def test_a_far_turn_holds_no_worker_and_no_agents_write(paced, studio, owner, tracker, agent):
    member = studio.bind(workflow(write("file", tracker, "Waits")), unattended=True)
    turn = timezone.now() + timedelta(minutes=5)
    Pace.objects.update_or_create(pk=1, defaults={"next_turn_at": turn})

    run = member.start()

    deferred = Call.objects.filter(owner=owner.id, turn_at=turn)
    wait_until(deferred.exists)
    assert agent.write(tracker, body={"title": "Urgent"}).json()["status"] == "success"
    assert titles(tracker) == ["Urgent"]
    deferred.update(turn_at=timezone.now(), due_at=timezone.now())
    sweep_calls()
    assert ending(run.until()) == ("completed", None)
    assert Pace.objects.get().next_turn_at == turn + timedelta(seconds=1 / RATE)


def test_a_step_keeps_its_far_turn_however_the_queue_grows(paced, studio, owner, settings):
    settings.LLM_MODEL = "gpt-site"
    owner.script_model({"answer": "In turn"})
    turn = timezone.now() + timedelta(minutes=5)
    Pace.objects.update_or_create(pk=1, defaults={"next_turn_at": turn})

    run = studio.bind(workflow({"id": "ask"})).start()

    waiting = StepRun.objects.filter(run=run.id, turn_at=turn)
    wait_until(waiting.exists)
    assert owner.model_requests() == []
    waiting.update(turn_at=timezone.now(), due_at=timezone.now())
    engine.advance(run.id)
    assert run.until()["finalOutput"] == "In turn"
