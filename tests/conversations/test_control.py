"""Stop, steer, retry and skip."""

import threading

import pytest

from approvals.models import Approval
from connected_services.execution import checkpoints, executor
from connected_services.models import AuditEvent, Call
from conversations import journal
from tests.support.chat import asked, calls, in_order, read, says, shown_results, write
from tests.support.client import outcome, refusal
from tests.support.waiting import wait_until

STOPPED = ("stopped", "")
UNCERTAIN = ("blocked", "NYXID_CHAT_OPERATION_OUTCOME_UNCERTAIN")
NOT_APPLIED = ("blocked", "CHAT_WRITE_NOT_APPLIED")


@pytest.fixture
def pause_at(tracker):
    """Pause the tracker's write at a checkpoint. Returns its arrival and release events."""
    places, reached, released = [], threading.Event(), threading.Event()

    def pause(checkpoint, call):
        if checkpoint in places and call.user_service_id == tracker.id and not call.is_read:
            reached.set()
            released.wait(60)

    checkpoints.reached.register(pause)
    yield lambda checkpoint: places.append(checkpoint) or (reached, released)
    released.set()
    checkpoints.reached.unregister(pause)


def status(response):
    assert response.status_code == 202, response.text
    assert response.json().keys() >= {"requestId", "commandId", "correlationId", "stateUrl"}
    return response.json()["status"]


def steps(chat, turn=-1):
    shown = chat.transcript()["turns"][turn]["steps"]
    return [(each["status"], each["externalEffect"], each["availableActions"]) for each in shown]


def test_a_stop_keeps_the_text_so_far_and_starts_nothing(chat, owner, tracker):
    in_order(owner, calls(write(tracker), pieces=["One", " two", 30]), says("Yes?"))
    events = chat.say()
    events.until("TEXT_MESSAGE_CONTENT")
    assert refusal(chat.send("text", prompt="Also")) == (409, "ACTIVE_TURN_REQUIRES_STEERING")

    assert status(chat.control("task.stop")) == "accepted"
    following = chat.seen_by(chat.api).say("Never mind")

    assert (events.end(), events.deltas) == (("stopped", "One two"), ["One", " two"])
    assert following.end() == ("succeeded", "Yes?")
    assert status(chat.control("task.stop")) == "already_terminal"
    assert "One two" in [message["content"] for message in asked(owner)[-1]["messages"]]
    assert tracker.proxy_requests() == []


def test_a_stop_withdraws_the_question_and_the_steps_after_it(chat, person, owner, tracker):
    person.add_rule("ask", methods=["POST"])
    owner.script_model(calls(write(tracker), read(tracker)))
    events = chat.say()
    question = {"approval_request_id": events.until("nyxid.approval.request")["requestId"]}

    assert status(chat.seen_by(person).control("task.stop")) == "accepted"

    assert refusal(person.decide(question)) == (409, "APPROVAL_ALREADY_CLOSED")
    assert events.end() == STOPPED
    assert steps(chat) == [("cancelled", "not_applied", []), ("cancelled", "not_started", [])]
    assert (len(asked(owner)), tracker.proxy_requests()) == (1, [])


def test_a_write_in_flight_cannot_be_stopped_and_is_reported_when_it_lands(
    chat, owner, tracker, pause_at
):
    sent, answered = pause_at("after_send")
    owner.script_model(calls(write(tracker), write(tracker, "Second")))
    events = chat.say()
    sent.wait(60)

    assert status(chat.control("task.stop")) == "uncancellable"
    assert (events.end(), steps(chat)[0]) == (STOPPED, ("running", "may_have_changed", []))

    answered.set()
    wait_until(lambda: steps(chat)[0] == ("done", "confirmed", []))
    assert (chat.turn()["status"], len(tracker.proxy_requests())) == ("stopped", 1)


@pytest.mark.parametrize("decision", ["allow", "ask"])
def test_a_write_submitted_after_the_stop_never_leaves(
    chat, person, owner, tracker, monkeypatch, decision
):
    def submit_late(call, submission, submit=executor.submit):
        chat.control("task.stop")
        chat.until(status="stopped")
        return submit(call, submission)

    person.add_rule(decision, methods=["POST"])
    monkeypatch.setattr(executor, "submit", submit_late)
    owner.script_model(calls(write(tracker), delay=0.1))

    assert chat.say().end() == STOPPED

    wait_until(Call.objects.filter(owner=owner.id, effect="not_applied").exists)
    assert not Approval.objects.filter(owner=owner.id, status="pending").exists()
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize(
    "fields", [{"type": "task.stop"}, {"type": "task.steer", "instruction": "No"}]
)
def test_a_write_about_to_be_claimed_is_recalled_before_the_answer(
    chat, owner, tracker, pause_at, monkeypatch, fields
):
    checked, released = pause_at("before_claim")
    owner.script_model(calls(write(tracker)))
    chat.say()
    checked.wait(60)
    wait_until(lambda: chat.turn()["steps"][0]["callId"])
    # No worker comes to the turn, so the command itself must do it.
    monkeypatch.setattr(journal, "enqueue", lambda turn_id: None)

    assert status(chat.control(**fields)) == "accepted"

    assert steps(chat, 0) == [("cancelled", "not_applied", [])]
    released.set()
    assert chat.api.delete(chat.url).status_code == 202
    assert tracker.proxy_requests() == []


def test_a_stop_hangs_up_on_a_silent_model(chat, owner):
    owner.script_model(says("Too late.", delay=120))
    events = chat.say()
    wait_until(lambda: asked(owner))

    chat.control("task.stop")

    assert events.end() == STOPPED
    wait_until(AuditEvent.objects.filter(owner=owner.id, code="LLM_NO_ANSWER").exists)


def test_steering_replaces_what_has_not_left(chat, person, owner, tracker):
    person.add_rule("ask", path_pattern="/issues", methods=["POST"])
    in_order(owner, calls(write(tracker)), says("As you wish."))
    events = chat.say("File it")
    events.until("nyxid.approval.request")
    steering = {"instruction": "Only list them", "steeringId": "s"}

    first, again = chat.control("task.steer", **steering), chat.control("task.steer", **steering)

    assert (status(first), first.json()["turnId"]) == ("accepted", again.json()["turnId"])
    assert (
        events.until("nyxid.continuation.changed")["continuationTurnId"] == first.json()["turnId"]
    )
    assert (events.end(), chat.follow().end()) == (STOPPED, ("succeeded", "As you wish."))
    assert asked(owner)[-1]["messages"][-1] == {"role": "user", "content": "Only list them"}
    assert outcome(shown_results(asked(owner)[-1])[0]) == ("cancelled", "not_applied")
    assert refusal(chat.control("task.steer", instruction="Late")) == (409, "CHAT_STATE_CONFLICT")
    assert tracker.proxy_requests() == []


def test_steering_waits_for_a_write_in_flight(chat, owner, tracker, pause_at):
    sent, answered = pause_at("after_send")
    in_order(owner, calls(write(tracker)), says("It was filed already."))
    chat.say()
    sent.wait(60)

    assert status(chat.control("task.steer", instruction="Do not")) == "accepted_for_later"
    assert status(chat.control("task.steer", instruction="Really")) == "accepted_for_later"
    chat.until(status="accepted_for_later", waitingFor="earlier_write")
    assert len(asked(owner)) == 1

    answered.set()
    assert chat.follow().end() == ("succeeded", "It was filed already.")
    assert outcome(shown_results(asked(owner)[-1])[0]) == ("success", "applied")
    assert asked(owner)[-1]["messages"][-1]["content"] == "Do not\n\nReally"


def test_steering_stays_parked_until_a_person_resolves_an_uncertain_write(
    chat, person, owner, tracker
):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker)), says("Good."))
    events = chat.say()
    assert events.end() == UNCERTAIN

    assert status(chat.control("task.steer", instruction="Go on")) == "accepted_for_later"
    chat.until(waitingFor="earlier_write")
    assert len(asked(owner)) == 1

    person.act(events.results[0], "resolve", effect="applied")
    assert chat.follow().end() == ("succeeded", "Good.")
    assert len(tracker.proxy_requests()) == 1


@pytest.mark.parametrize("named", ["steered", "parked"])
def test_parked_steering_can_be_stopped(chat, owner, tracker, named):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker)), says("Hello."))
    chat.say().end()
    parked = chat.control("task.steer", instruction="Go on").json()["turnId"]
    assert refusal(chat.send("text", prompt="Hello"))[1] == "ACTIVE_TURN_REQUIRES_STEERING"

    stopped = chat.control("task.stop", turnId=parked if named == "parked" else chat.turn_id)

    assert status(stopped) == ("accepted" if named == "parked" else "uncancellable")
    assert chat.say().end() == ("succeeded", "Hello.")


def test_an_uncertain_write_offers_nothing_and_the_model_cannot_send_it_again(chat, owner, tracker):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker), read(tracker)), calls(write(tracker)), says("Unknown."))

    assert chat.say().end() == UNCERTAIN

    assert steps(chat) == [("uncertain", "may_have_changed", []), ("planned", "not_started", [])]
    for control in ("step.retry", "step.skip"):
        refused = chat.control(control, stepId=chat.turn()["steps"][0]["stepId"])
        assert refusal(refused) == (409, "CHAT_STEP_ACTION_UNAVAILABLE")
    (again := chat.say("Try again")).end()
    assert again.results[0]["code"] == "DUPLICATE_OF_UNRESOLVED_CALL"
    assert steps(chat, 0)[1] == ("cancelled", "not_started", [])
    assert len(tracker.proxy_requests()) == 1


def test_a_write_known_not_to_have_happened_is_retried_once_under_its_key(
    chat, person, owner, tracker
):
    tracker.fault("POST", drop="before")
    in_order(owner, calls(write(tracker), read(tracker)), says("Filed."))
    (events := chat.say()).end()
    person.act(events.results[0], "resolve", effect="not_applied")
    step = chat.turn()["steps"][0]
    assert step["availableActions"] == ["retry", "skip"]
    retry = {"stepId": step["stepId"], "expectedOperationGeneration": 1}

    assert refusal(chat.seen_by(person).control("step.retry", **retry))[1] == "credential_denied"
    twice = [chat.control("step.retry", **retry, retryRequestId="r") for _ in range(2)]
    assert list(map(status, twice)) == ["accepted", "accepted"]

    assert chat.follow().end() == ("succeeded", "Filed.")
    assert refusal(chat.control("step.retry", **retry)) == (409, "CHAT_STATE_CONFLICT")
    assert steps(chat) == [("done", "confirmed", []), ("done", "not_applied", [])]
    first, second = tracker.proxy_requests("POST")
    assert first["headers"]["idempotency-key"] == second["headers"]["idempotency-key"]
    assert len(tracker.records()) == 1


def test_a_skipped_write_is_never_sent_and_the_turn_goes_on(chat, agent, owner, tracker):
    tracker.fault("POST", respond={"status": 429})
    in_order(owner, calls(write(tracker), write(tracker, "Second")), says("One of two."))
    events = chat.say()
    assert events.end() == NOT_APPLIED

    skip = {"turnId": chat.turn_id, "stepId": chat.turn()["steps"][0]["stepId"]}
    assert chat.stream("step.skip", **skip).end() == ("succeeded", "One of two.")

    assert shown_results(asked(owner)[-1])[0]["code"] == "CHAT_STEP_SKIPPED"
    assert agent.act(events.results[0], "retry").json()["error_code"] == "CHAT_TURN_ENDED"
    assert [record["title"] for record in tracker.records()] == ["Second"]


def test_a_new_message_withdraws_the_offer_to_retry(chat, owner, tracker):
    tracker.fault("POST", respond={"status": 429})
    in_order(owner, calls(write(tracker)), says("Hello."))
    chat.say().end()
    blocked, state = {"turnId": chat.turn_id}, chat.state()
    step = {"stepId": state["latestTurn"]["steps"][0]["stepId"]}

    chat.say("Forget it").end()

    stale = chat.control(
        "step.retry", **blocked, **step, expectedStateVersion=state["stateVersion"]
    )
    assert refusal(stale) == (409, "CHAT_STATE_CONFLICT")
    assert (
        refusal(chat.control("step.retry", **blocked, **step))[1] == "CHAT_STEP_ACTION_UNAVAILABLE"
    )
    assert len(tracker.proxy_requests()) == 1


def test_a_turn_continues_once_its_uncertain_write_is_found_to_have_happened(
    chat, person, owner, tracker
):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker), write(tracker, "Second")), says("Both."))
    (events := chat.say()).end()
    step = {"turnId": chat.turn_id, "stepId": chat.turn()["steps"][0]["stepId"]}
    assert refusal(chat.control("step.continue", **step))[1] == "CHAT_STEP_ACTION_UNAVAILABLE"

    person.act(events.results[0], "resolve", effect="applied")

    assert steps(chat)[0] == ("done", "confirmed", ["continue"])
    assert chat.stream("step.continue", **step).end() == ("succeeded", "Both.")
    assert shown_results(asked(owner)[-1])[0]["effect"] == "applied"
    assert len(tracker.proxy_requests()) == len(tracker.records()) == 2


def test_trying_a_failed_turn_again_repeats_none_of_its_writes(chat, owner, tracker):
    both = calls(write(tracker), write(tracker, "Second"))
    in_order(owner, calls(write(tracker)), says(""), says(""), both, says("Both."))
    assert chat.say("File two").end()[0] == "failed"
    first = chat.turn_id
    assert chat.turn()["availableActions"] == ["retry"]

    assert chat.stream("task.retry", turnId=first).end()[0] == "failed"
    assert refusal(chat.control("task.retry", turnId=first)) == (409, "CHAT_STATE_CONFLICT")
    events = chat.stream("task.retry", turnId=chat.turn()["turnId"])

    assert events.end() == ("succeeded", "Both.")
    assert events.results[0]["code"] == "CHAT_WRITE_REPEATED"
    assert asked(owner)[3]["messages"][-1]["content"] == "File two"
    assert len(tracker.proxy_requests()) == len(tracker.records()) == 2
    assert refusal(chat.control("task.retry", turnId=chat.turn()["turnId"]))[0] == 409


def test_trying_again_does_not_resend_a_write_that_the_service_answered_with_an_error(
    chat, owner, tracker
):
    # The error may come from a page that the write was redirected to.
    tracker.fault("POST", respond={"status": 404})
    in_order(owner, calls(write(tracker)), says(""), calls(write(tracker)), says("Sorry."))
    assert chat.say().end()[0] == "failed"

    (events := chat.stream("task.retry", turnId=chat.turn_id)).end()

    assert len(tracker.proxy_requests()) == 1
    assert events.results[0]["code"] == "CHAT_WRITE_REPEATED"
