"""The plan gate."""

from uuid import UUID

import pytest
from django.utils import timezone

from agent_tools.services import invoke as invoke_tool
from connected_services.execution.ledger import enqueue as deliver_call
from conversations import journal
from conversations.models import Plan, Step
from tests.support.chat import (
    Chat,
    asked,
    calls,
    in_order,
    read,
    says,
    shown_results,
    tool,
    write,
)
from tests.support.client import outcome, refusal
from tests.support.transactions import watch_nyxid_requests


@pytest.fixture
def chat(agent):
    return Chat(agent, planGate=True)


@pytest.fixture
def decide(chat, person):
    def resolve(plan, confirmed=True, **fields):
        ids = {"planId": plan["planId"], "planRevision": plan["planRevision"]}
        return chat.seen_by(person).send("plan.resolve", confirmed=confirmed, **ids | fields)

    return resolve


def proposed(events):
    while (plan := events.until("nyxid.plan.changed"))["status"] != "pending":
        pass
    return plan


def titles(tracker):
    return [record["title"] for record in tracker.records()]


def test_a_confirmed_plan_admits_its_calls_and_no_later_one(chat, decide, owner, tracker):
    together = calls(write(tracker, "One"), read(tracker), write(tracker, "Two"))
    in_order(owner, calls(read(tracker)), together, calls(write(tracker, "Three")), says("Done."))
    events = chat.say()

    first = proposed(events)
    assert [call["request"]["body"]["title"] for call in first["calls"]] == ["One", "Two"]
    assert tracker.proxy_requests("POST") == []
    assert refusal(chat.send("plan.resolve", planId=first["planId"], confirmed=True))[0] == 403
    decide(first)

    second = proposed(events)
    assert (second["planRevision"], titles(tracker)) == (2, ["One", "Two"])
    assert decide(first).status_code == 202
    assert refusal(decide(first, confirmed=False)) == (409, "CHAT_PLAN_CLOSED")
    assert refusal(decide(second, planRevision=1)) == (409, "CHAT_STATE_CONFLICT")
    decide(second, confirmed=False)

    assert (events.end(), titles(tracker)) == (("succeeded", "Done."), ["One", "Two"])
    assert shown_results(asked(owner)[-1])[-1]["code"] == "CHAT_PLAN_REJECTED"


def test_a_token_is_checked_before_it_confirms_and_never_under_a_lock(
    api, sandbox, chat, decide, owner, tracker, monkeypatch
):
    in_order(owner, calls(write(tracker, "One")), says("Done."))
    events = chat.say()
    plan, in_transaction = proposed(events), watch_nyxid_requests(monkeypatch)
    sandbox.revoke(revoked := sandbox.token(owner))

    refused = chat.seen_by(api(revoked)).send("plan.resolve", planId=plan["planId"], confirmed=True)

    assert (refusal(refused), titles(tracker)) == ((401, "NYXID_UNAUTHORIZED"), [])
    decide(plan)
    assert (events.end(), set(in_transaction)) == (("succeeded", "Done."), {False})


def test_a_plan_shows_a_large_write_whole(chat, owner, echo):
    owner.script_model(calls(write(echo, "a" * 100_000)))

    assert len(proposed(chat.say())["calls"][0]["request"]["body"]["title"]) == 100_000


def test_a_plan_does_not_stand_in_for_the_rules(chat, decide, person, owner, tracker, echo):
    person.add_rule("ask", user_service_id=tracker.id)
    person.add_rule("deny", user_service_id=echo.id)
    in_order(owner, calls(write(echo), write(tracker)), says("Neither."))
    events = chat.say()

    decide(plan := proposed(events))

    assert [call["decision"] for call in plan["calls"]] == ["ask"]
    assert events.until("nyxid.approval.request")
    assert events.results[0]["code"] == "POLICY_DENIED"
    assert tracker.proxy_requests() == echo.proxy_requests() == []


def test_a_request_that_differs_from_the_confirmed_one_is_not_sent(
    api, sandbox, person, owner, tracker
):
    by_slug = tool(
        invoke_tool.NAME,
        service_slug=tracker.slug,
        method="POST",
        relative_path="/issues",
        body={"title": "One"},
    )
    in_order(owner, calls(by_slug), says("It changed."))
    events = (chat := Chat(person, planGate=True)).say()
    plan, slug = proposed(events), tracker.slug
    tracker.update(slug="moved")
    usurper = sandbox.service(owner, slug=slug)

    chat.send("plan.resolve", planId=plan["planId"], confirmed=True)

    events.end()
    assert events.results[0]["error_code"] == "CHAT_PLAN_MISMATCH"
    assert outcome(events.results[0]) == ("error", "not_applied")
    assert tracker.proxy_requests() == usurper.proxy_requests() == []


@pytest.mark.past_limit("PLAN_LIFETIME")
@pytest.mark.parametrize("fate", ["rejected", "expired", "overdue", "steered", "stopped"])
def test_nothing_revives_a_closed_plan(chat, decide, agent, owner, tracker, turn_falls_due, fate):
    in_order(owner, calls(write(tracker)), says("Very well."))
    plan = proposed(chat.say())
    chat.until(waitingFor="plan")
    if fate == "rejected":
        decide(plan, confirmed=False)
    elif fate in ("expired", "overdue"):
        Plan.objects.filter(pk=plan["planId"]).update(expires_at=timezone.now())
    elif fate == "steered":
        chat.control("task.steer", instruction="Do nothing")
    else:
        chat.control("task.stop")
    if fate == "expired":
        turn_falls_due(chat)
        assert chat.follow().end() == ("failed", "CHAT_PLAN_EXPIRED")

    assert refusal(decide(plan)) == (409, "CHAT_PLAN_CLOSED")
    journal.enqueue(UUID(chat.turn_id))
    # What a worker would submit that had stalled with the step in hand.
    late = agent.write(tracker, idempotency_key=Step.objects.get(plan=plan["planId"]).key).json()
    deliver_call(late["call_id"])

    assert outcome(agent.until(late)) == ("error", "not_applied")
    assert tracker.proxy_requests() == []


def test_a_call_made_elsewhere_cannot_be_resumed_round_the_gate(chat, agent, owner, tracker):
    elsewhere = agent.write(tracker).json()["call_id"]
    in_order(owner, calls(tool("nyxid_get_call", call_id=elsewhere, resume=True)), says("No."))

    (events := chat.say()).end()

    assert events.results[0]["code"] == "CALL_NOT_FOUND"


def test_the_gate_is_fixed_when_the_conversation_begins(chat, agent, owner):
    owner.script_model(says("Hello."))
    chat.say().end()

    assert refusal(chat.send("text", prompt="Now", planGate=False)) == (400, "invalid_arguments")
    refused = Chat(agent).send("text", prompt="Hi", planGate=True, profile="studio")
    assert refusal(refused) == (400, "invalid_arguments")


def test_a_plan_does_not_let_a_turn_that_is_tried_again_repeat_a_write(
    chat, decide, owner, tracker
):
    in_order(owner, calls(write(tracker)), says(""), calls(write(tracker)), says("Filed."))
    decide(proposed(events := chat.say()))
    assert events.end()[0] == "failed"

    decide(proposed(events := chat.stream("task.retry", turnId=chat.turn_id)))

    assert events.end() == ("succeeded", "Filed.")
    assert len(tracker.proxy_requests()) == 1
    assert events.results[0]["code"] == "CHAT_WRITE_REPEATED"
