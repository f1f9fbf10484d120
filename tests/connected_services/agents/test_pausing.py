"""A paused agent is refused, and nothing of its leaves."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from connected_services.models import Call
from tests.support import chat
from tests.support.client import as_agent, outcome, refusal
from tests.support.schedules import schedule
from tests.support.studio import Studio, assign, ending, ok, step, workflow, write
from tests.support.waiting import wait_until

PAUSED = (403, "AGENT_PAUSED")


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    for module in ("connected_services.limits", "conversations.turns.engine"):
        monkeypatch.setattr(f"{module}.PAUSE_POLL", timedelta(seconds=0.1))


@pytest.fixture(params=["made here", "own key"])
def either(request, person):
    if request.param == "made here":
        return request.getfixturevalue("named")
    agent = request.getfixturevalue("agent")
    ok(agent.get("/api/me"))
    agent.address = f"/api/agents/{ok(person.get('/api/agents'))['agents'][0]['agent_id']}"
    return agent


def test_it_is_refused_everywhere(either, person, tracker):
    earlier = ok(either.write(tracker))

    assert ok(person.post(f"{either.address}:pause"))["status"] == "paused"

    for path in ("/api/me", "/api/tools/services", f"/api/calls/{earlier['call_id']}"):
        assert refusal(either.get(path)) == PAUSED
    assert refusal(either.read(tracker)) == refusal(either.post("/api/chat", json={})) == PAUSED
    ping = either.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert (ping.status_code, ping.json()["error"]["data"]["code"]) == PAUSED
    assert len(tracker.proxy_requests()) == 1

    person.post(f"{either.address}:resume")
    assert ok(either.read(tracker))["status"] == "succeeded"


@pytest.mark.past_limit("PAUSE_POLL")
def test_an_approved_call_waits_for_the_end_of_the_pause(either, person, tracker, deadline_passes):
    person.add_rule("ask", methods=["POST"])
    held = ok(either.write(tracker))
    person.post(f"{either.address}:pause")

    person.decide(held)
    row = Call.objects.filter(pk=held["call_id"])
    for _ in range(3):
        deferred_again = row.filter(queued_at__gt=timezone.now())
        deadline_passes(held)
        wait_until(deferred_again.exists)
    assert (person.call(held)["status"], tracker.proxy_requests()) == ("pending", [])

    person.post(f"{either.address}:resume")
    deadline_passes(held)
    assert outcome(person.until(held)) == ("success", "applied")
    assert len(tracker.requests()) == 1


def test_pausing_all_holds_new_callers_and_keeps_a_single_pause(
    api, sandbox, owner, named, agent, person, outsider, tracker
):
    other = as_agent(api, person.make_agent(tracker, name="Other"))
    person.post(f"{other.address}:pause")

    assert ok(person.post("/api/agents:pause"))["all_paused"]
    later = as_agent(api, person.make_agent(tracker, name="Later"))

    for caller in (named, other, agent, later):
        assert refusal(caller.read(tracker)) == PAUSED
    assert ok(person.write(tracker))["status"] == "success"
    assert outsider.get("/api/me").is_success

    person.post("/api/agents:resume")
    statuses = [caller.read(tracker).status_code for caller in (named, other, agent, later)]
    assert statuses == [200, 403, 200, 200]


def test_pausing_all_blocks_schedules(person):
    scheduled = schedule(Studio(person).bind(workflow(assign("say", "Hello"))))

    person.post("/api/agents:pause")
    assert scheduled.fire() == scheduled.blocker() == "AGENT_PAUSED"

    person.post("/api/agents:resume")
    assert ending(scheduled.fire().until())[0] == "completed"


def test_its_run_and_its_turn_go_on_only_after_the_pause(api, stack, sandbox, owner, tracker):
    person = api(sandbox.token(owner), stack.url)
    named = as_agent(api, person.make_agent(tracker), stack.url)
    steps = step("hold", "wait_signal"), write("file", tracker)
    member = Studio(person).bind(workflow(*steps), unattended=True)
    run = member.seen_by(named).start("Hello")
    run.questions()
    chat.in_order(owner, chat.calls(chat.write(tracker), delay=2), chat.says("Done."))
    talk = chat.Chat(named)
    talk.say().close()
    wait_until(lambda: chat.asked(owner))

    person.post(f"{named.address}:pause")
    ok(run.seen_by(person).signal("default"))
    time.sleep(3)
    assert (tracker.proxy_requests(), len(chat.asked(owner))) == ([], 1)

    person.post(f"{named.address}:resume")
    wait_until(lambda: len(chat.asked(owner)) == 2)
    assert ending(run.until())[0] == "completed"
    assert len(tracker.requests()) == 2


def test_a_pause_that_comes_while_nyxid_is_asked_still_holds_the_call(
    named, person, sandbox, owner, tracker
):
    person.add_rule("ask", methods=["POST"])
    held = ok(named.write(tracker))
    asked = len(sandbox.nyxid_requests(owner, "/keys"))
    sandbox.fault(owner, "/keys", delay=1)
    person.decide(held)
    wait_until(lambda: len(sandbox.nyxid_requests(owner, "/keys")) > asked)

    person.post(f"{named.address}:pause")
    time.sleep(1.5)

    assert (person.call(held)["status"], tracker.proxy_requests()) == ("pending", [])
