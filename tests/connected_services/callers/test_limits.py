"""One caller's rate, pending work and share of threads, and what they leave to the others."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from connected_services import limits, rate_limits
from connected_services.api.authentication import identify
from connected_services.execution.checkpoints import Checkpoint
from connected_services.models import AuditEvent
from connected_services.tasks import advance_call
from tests.support.client import outcome, refusal
from tests.support.mcp import message
from tests.support.studio import Studio, workflow, write_each
from tests.support.timing import messages_lost, paused

RATE_LIMITED = (429, "CALLER_RATE_LIMITED")
TOO_MUCH_PENDING = (429, "CALLER_PENDING_LIMIT")


@pytest.fixture
def clock(monkeypatch, settings):
    """A rate of one request a second and a burst of three, on a clock that only tests move."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(rate_limits, "time", clock)
    monkeypatch.setattr(limits, "RATE_BURST", 3)
    settings.CALLER_RATE_LIMIT = 1
    return clock


@pytest.fixture
def other_agent(api, sandbox, owner, tracker):
    return api(sandbox.key(owner, services=[tracker]))


def refusals_audited(owner):
    refused = AuditEvent.objects.filter(owner=owner.id, event="refused")
    return list(refused.values_list("code", flat=True))


@pytest.mark.past_limit("RATE_BURST")
def test_a_caller_over_its_rate_is_refused_until_it_has_waited(agent, other_agent, tracker, clock):
    assert [agent.read(tracker).status_code for _ in range(3)] == [200] * 3

    refused = agent.write(tracker)

    assert (refusal(refused), refused.headers["Retry-After"]) == (RATE_LIMITED, "1")
    assert tracker.proxy_requests("POST") == []
    assert other_agent.read(tracker).status_code == 200
    clock.now += 1
    assert outcome(agent.write(tracker)) == ("success", "applied")
    assert refusal(agent.read(tracker)) == RATE_LIMITED


def test_rest_mcp_and_workflows_share_the_rate(agent, clock):
    assert [agent.post("/mcp", json=message("ping")).status_code for _ in range(3)] == [200] * 3

    over_mcp = agent.post("/mcp", json=message("ping"))

    assert (over_mcp.status_code, over_mcp.headers["Retry-After"]) == (429, "1")
    assert over_mcp.json()["error"]["data"]["code"] == "CALLER_RATE_LIMITED"
    assert refusal(agent.post("/api/scopes/any/members/any/invoke/chat")) == RATE_LIMITED


def test_a_refused_batch_fits_once_it_has_waited_as_it_was_told(agent, clock):
    agent.get("/api/me")
    batch = [message("ping")] * 3

    clock.now += int(agent.post("/mcp", json=batch).headers["Retry-After"])

    assert len(agent.post("/mcp", json=batch).raise_for_status().json()) == 3


def test_a_flood_leaves_one_audit_row_and_no_debt(agent, owner, clock):
    statuses = [agent.get("/api/me").status_code for _ in range(30)]

    assert statuses == [200] * 3 + [429] * 27
    assert refusals_audited(owner) == ["CALLER_RATE_LIMITED"]
    clock.now += 1
    assert agent.get("/api/me").status_code == 200


def test_idleness_earns_no_more_than_the_burst(agent, clock):
    agent.get("/api/me")
    clock.now += 3600

    assert [agent.get("/api/me").status_code for _ in range(4)] == [200, 200, 200, 429]


def test_the_rate_can_be_turned_off(agent, clock, settings):
    settings.CALLER_RATE_LIMIT = None

    assert {agent.get("/api/me").status_code for _ in range(5)} == {200}


@pytest.mark.past_limit("RATED_CALLERS")
def test_counting_asks_no_database_and_forgets_the_least_recent(agent, person, monkeypatch):
    monkeypatch.setattr(rate_limits, "_paid_at", rate_limits.OrderedDict())
    monkeypatch.setattr(limits, "RATED_CALLERS", 1)

    _, last = (identify(f"Bearer {each.credential}") for each in (agent, person))
    with CaptureQueriesContext(connection) as queries:
        identify(f"Bearer {person.credential}")

    assert (len(queries), list(rate_limits._paid_at)) == (0, [last.identity])


def test_pending_calls_are_capped_until_one_ends(agent, other_agent, person, tracker, settings):
    settings.CALLER_PENDING_LIMIT = 2
    person.add_rule("ask", methods=["POST"])
    first, _ = (agent.write(tracker, title, idempotency_key=title).json() for title in "ab")

    refused = agent.write(tracker, "c", idempotency_key="c")

    assert (refusal(refused), refused.headers["Retry-After"]) == (TOO_MUCH_PENDING, "5")
    assert agent.write(tracker, "a", idempotency_key="a").json()["call_id"] == first["call_id"]
    assert agent.read(tracker).json()["status"] == "succeeded"
    assert other_agent.write(tracker, "d").status_code == 202
    agent.act(first, "cancel")
    assert agent.write(tracker, "c", idempotency_key="c").status_code == 202
    assert tracker.proxy_requests("POST") == []


def test_a_retry_needs_a_place_too(agent, person, tracker, settings):
    settings.CALLER_PENDING_LIMIT = 1
    failed = agent.write(tracker, path="/absent").json()
    person.add_rule("ask", methods=["POST"])
    waiting = agent.write(tracker).json()

    assert refusal(agent.act(failed, "retry")) == TOO_MUCH_PENDING
    agent.act(waiting, "cancel")
    assert agent.act(failed, "retry").is_success


def test_a_flood_of_writes_over_the_cap_is_audited_once(agent, person, owner, tracker, settings):
    settings.CALLER_PENDING_LIMIT = 1
    person.add_rule("ask", methods=["POST"])
    agent.write(tracker)
    arguments = {"user_service_id": tracker.id, "method": "POST", "relative_path": "/issues"}
    call = message("tools/call", name="nyxid_invoke_operation", arguments=arguments)

    assert {refusal(agent.write(tracker, title)) for title in "abc"} == {TOO_MUCH_PENDING}
    result = agent.post("/mcp", json=call).json()["result"]

    assert result["isError"]
    assert result["structuredContent"]["details"] == {"retry_after": 5}
    assert refusals_audited(owner) == ["CALLER_PENDING_LIMIT"]


def test_unfinished_runs_are_capped_and_their_own_calls_are_not(agent, person, tracker, settings):
    settings.CALLER_PENDING_LIMIT = 1
    member = Studio(person).bind(workflow(write_each("file", tracker)))
    run = member.start('["a", "b"]')
    run.paused_steps(2)

    refused = member.invoke()

    assert (refusal(refused), refused.headers["Retry-After"]) == (TOO_MUCH_PENDING, "5")
    assert refusal(person.post(f"{member.url}/invoke/chat:stream")) == TOO_MUCH_PENDING
    assert member.seen_by(agent).invoke("[]").status_code == 202
    assert outcome(person.write(tracker)) == ("success", "applied")
    run.stop()
    assert member.invoke("[]").status_code == 202


@pytest.mark.past_limit("SLOTS_PER_CALLER")
def test_one_caller_cannot_take_every_read_slot(agent, other_agent, tracker, monkeypatch):
    monkeypatch.setattr("foundation.limits.SLOTS_PER_CALLER", 1)
    with ThreadPoolExecutor() as pool, paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        pool.submit(agent.read, tracker)
        arrival()

        assert refusal(agent.read(tracker)) == TOO_MUCH_PENDING
        assert other_agent.read(tracker).json()["status"] == "succeeded"

    assert agent.read(tracker).json()["status"] == "succeeded"


def test_one_caller_cannot_take_every_worker_thread(
    agent, other_agent, tracker, monkeypatch, deadline_passes
):
    monkeypatch.setattr("foundation.limits.SLOTS_PER_CALLER", 1)
    with paused(Checkpoint.AFTER_SEND, tracker) as arrival:
        agent.write(tracker, "held", wait=0)
        held = arrival()
        with messages_lost():
            second = agent.write(tracker, "second", wait=0).json()

        advance_call(second["call_id"])

        assert outcome(agent.call(second)) == ("pending", "not_started")
        assert outcome(other_agent.write(tracker, "other")) == ("success", "applied")

    agent.until(held)
    monkeypatch.undo()
    deadline_passes(second)
    assert outcome(agent.until(second)) == ("success", "applied")
    assert len(tracker.requests("POST")) == 3
