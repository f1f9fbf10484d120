from concurrent.futures import ThreadPoolExecutor

import pytest

from connected_services import limits
from connected_services.execution import capacity
from connected_services.execution.checkpoints import Checkpoint
from foundation.limits import OPEN_STREAMS, SLOTS_PER_CALLER
from foundation.slots import Slots
from tests.support.client import outcome, refusal
from tests.support.timing import paused


def test_the_caps_leave_threads_for_decisions_and_health_checks(settings):
    caps = limits.READS_IN_FLIGHT, limits.WAITING_REQUESTS, OPEN_STREAMS

    assert sum(caps) < settings.WEB_THREADS
    assert min(*caps, settings.CELERY_WORKER_CONCURRENCY) > SLOTS_PER_CALLER


@pytest.mark.past_limit("READS_IN_FLIGHT")
def test_a_read_over_the_cap_is_refused_unsent_and_its_key_stays_free(agent, tracker, monkeypatch):
    monkeypatch.setattr(capacity, "_reading", Slots(1))
    with ThreadPoolExecutor() as pool, paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        pool.submit(agent.read, tracker)
        arrival()

        busy = agent.read(tracker, idempotency_key="k")
        assert (refusal(busy), busy.headers["Retry-After"]) == ((429, "GATEWAY_BUSY"), "1")
        assert outcome(agent.write(tracker)) == ("success", "applied")

    assert agent.read(tracker, idempotency_key="k").json()["status"] == "succeeded"
    assert len(tracker.requests("GET")) == 2


@pytest.mark.past_limit("WAITING_REQUESTS")
def test_a_write_over_the_waiting_cap_is_accepted_without_the_wait(agent, tracker, monkeypatch):
    monkeypatch.setattr(capacity, "waiting_requests", Slots(0))

    response = agent.write(tracker, wait=60)

    assert response.status_code == 202
    assert outcome(agent.until(response.json())) == ("success", "applied")
