"""Workflows against a sandbox that enforces a rate limit."""

import time

import pytest

from connected_services import limits
from connected_services.execution.sweep import sweep_calls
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
from workflows.models import Run
from workflows.runs import engine

pytestmark = pytest.mark.usefixtures("worker")


def swept_until_ended(run):
    """Sweep until the run ends, polling slowly so as not to starve the in-process worker."""
    ended = Run.objects.filter(pk=run.id).exclude(ended_at=None)

    def has_ended():
        time.sleep(0.2)
        sweep_calls()
        engine.advance(run.id)
        return ended.exists()

    wait_until(has_ended)
    return ending(run.until())


@pytest.mark.past_limit("THROTTLED_BACKLOG")
def test_a_wide_fan_out_of_writes_lands_each_once(studio, owner, tracker, monkeypatch):
    monkeypatch.setattr(limits, "THROTTLED_BACKLOG", 4)
    items = [f"Item {number}" for number in range(30)]
    member = studio.bind(workflow(write_each("file", tracker, at_once=200)), unattended=True)
    owner.limit_rate(per_second=5, burst=5)

    assert swept_until_ended(member.start("\n---\n".join(items))) == ("completed", None)

    assert sorted(titles(tracker)) == sorted(items)
    assert 1005 in [each["error_code"] for each in tracker.proxy_requests()]


def test_published_reads_wait_for_the_catalog_too(studio, owner, tracker):
    member = studio.bind(workflow(call_each("read", operation(tracker, "list_issues"), {})))
    owner.limit_rate(per_second=4, burst=2)

    assert swept_until_ended(member.start("\n---\n".join("abcdef"))) == ("completed", None)

    assert len(tracker.requests()) == 6


def test_a_rate_limited_write_is_sent_later_on_the_same_approval(studio, tracker):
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
