"""The gateway gives a conversation's writes their keys, and decides what is a repeat."""

import json

import pytest

from tests.support.chat import asked, calls, in_order, invoke, says, tool, write
from tests.support.client import outcome

APPLIED, DONE = ("success", "applied"), ("succeeded", "Done.")


def answer_next_approval(events, person, approved):
    events.until("nyxid.approval.request")
    (waiting,) = person.get("/api/approvals?status=pending").json()["approvals"]
    person.decide({"approval_request_id": waiting["id"]}, approved).raise_for_status()


@pytest.mark.parametrize("keys", [("close", "reopen", "close"), ("one", "one", "one")])
def test_close_reopen_close_leaves_the_issue_closed(agent, chat, owner, tracker, keys):
    agent.write(tracker)

    for state, key in zip(("closed", "open", "closed"), keys, strict=True):
        change = invoke(tracker, "PATCH", "/issues/1", body={"state": state}, idempotency_key=key)
        in_order(owner, calls(change), says("Done."))
        assert chat.say().end() == DONE

    assert (tracker.records()[0]["state"], len(tracker.requests("PATCH"))) == ("closed", 3)


def test_a_denied_write_is_offered_again_in_a_later_turn(chat, owner, person, tracker):
    person.add_rule("ask", user_service_id=tracker.id)

    for approved in (False, True):
        in_order(owner, calls(write(tracker, idempotency_key="bug")), says("Done."))
        answer_next_approval(events := chat.say(), person, approved)
        assert events.end() == DONE

    assert (outcome(events.results[0]), len(tracker.requests())) == (APPLIED, 1)


@pytest.mark.parametrize("rounds", [1, 2])
def test_an_identical_write_is_one_however_it_is_written(chat, owner, tracker, rounds):
    first = write(tracker, "One", idempotency_key="a")
    second = tool(
        "nyxid_invoke_operation",
        service_slug=tracker.slug,
        operation_id=tracker.operation_id("create_issue"),
        operation_arguments={"body": {"title": "One"}},
        idempotency_key="b",
    )
    lines = [calls(first, second)] if rounds == 1 else [calls(first), calls(second)]
    in_order(owner, *lines, says("Done."))

    events = chat.say()

    assert events.end() == DONE
    receipt, refusal = events.results
    assert refusal["code"] == "CHAT_WRITE_REPEATED"
    assert refusal["details"] == {"call_id": receipt["call_id"]}
    assert len(tracker.proxy_requests()) == 1


def test_the_twin_of_a_refused_write_is_not_sent_in_the_same_round(chat, owner, tracker):
    tracker.fault("POST", act=True, respond={"status": 404})
    in_order(owner, calls(write(tracker), write(tracker)), says("Done."))

    assert (chat.say().end(), len(tracker.proxy_requests())) == (DONE, 1)


@pytest.mark.parametrize(("approved", "sent"), [(True, 2), (False, 1)])
def test_a_person_decides_on_the_second(chat, owner, person, tracker, approved, sent):
    in_order(owner, calls(write(tracker), write(tracker)), says("Wait."))
    (events := chat.say()).end()
    again = write(tracker, repeat_of=events.results[1]["details"]["call_id"])
    in_order(owner, calls(again), says("Done."))

    answer_next_approval(events := chat.say(), person, approved)

    assert (events.end(), len(tracker.proxy_requests())) == (DONE, sent)


def test_a_write_is_made_again_after_another(chat, owner, tracker):
    one, two = (calls(write(tracker, title)) for title in ("One", "Two"))
    in_order(owner, one, two, one, says("Done."))

    assert (chat.say().end(), len(tracker.proxy_requests())) == (DONE, 3)


def test_the_model_is_offered_no_key(chat, owner):
    owner.script_model(says("Done."))
    chat.say().end()

    offered = json.dumps(asked(owner)[0]["tools"])
    assert ("repeat_of" in offered, "idempotency_key" in offered) == (True, False)
