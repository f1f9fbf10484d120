"""Asking a person inside the conversation, and credentials that run out meanwhile."""

from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from approvals.lifecycle import expire_overdue
from approvals.models import Approval
from connected_services import vault
from connected_services.models import VaultEntry
from conversations import limits
from tests.support.chat import (
    Chat,
    asked,
    calls,
    in_order,
    invoke,
    read,
    says,
    shown_results,
    write,
)
from tests.support.client import outcome, refusal
from tests.support.transactions import watch_nyxid_requests
from tests.support.waiting import wait_until


@pytest.fixture
def asking(person):
    person.add_rule("ask", methods=["POST"])


def lose_credentials(chat, question):
    vault.drop(f"chat:{chat.id}:1:credential")
    vault.drop(f"call:{question['callId']}:credential")


def test_each_answer_reaches_its_own_call(asking, chat, person, owner, tracker):
    in_order(owner, calls(write(tracker, "First"), write(tracker, "Second")), says("One of two."))
    events, deciding = chat.say(), chat.seen_by(person)

    first = events.until("nyxid.approval.request")
    assert (first["request"]["body"], tracker.proxy_requests()) == ({"title": "First"}, [])
    assert chat.until(waitingFor="approval")["pendingApproval"] == first
    deciding.send("approval.resolve", requestId=first["requestId"], approved=False, reason="Not it")
    second = events.until("nyxid.approval.request")
    accepted = deciding.send("approval.resolve", requestId=second["requestId"], approved=True)

    assert (accepted.status_code, events.end()) == (202, ("succeeded", "One of two."))
    denied, applied = shown_results(asked(owner)[-1])
    assert (outcome(denied), outcome(applied)) == (
        ("denied", "not_applied"),
        ("success", "applied"),
    )
    assert "Not it" in denied["error_message"]
    assert [record["title"] for record in tracker.records()] == ["Second"]
    assert Approval.objects.get(pk=first["requestId"]).requester.startswith("Chat (Agent Key ")


def test_a_token_is_checked_before_it_approves_and_never_under_a_lock(
    asking, api, sandbox, chat, owner, tracker, monkeypatch
):
    in_order(owner, calls(write(tracker, "One")), says("Done."))
    question = chat.say().until("nyxid.approval.request")
    sandbox.revoke(revoked := sandbox.token(owner))
    deciding, in_transaction = chat.seen_by(api(revoked)), watch_nyxid_requests(monkeypatch)

    refused = deciding.send("approval.resolve", requestId=question["requestId"], approved=True)

    assert (refusal(refused), tracker.proxy_requests()) == ((401, "NYXID_UNAUTHORIZED"), [])
    assert set(in_transaction) == {False}


def test_only_its_person_decides_and_only_once_in_its_own_conversation(
    asking, chat, person, outsider, owner, tracker
):
    in_order(owner, says("Hello."), calls(write(tracker)), says("Done."))
    elsewhere = Chat(person)
    elsewhere.say().end()
    events = chat.say()
    yes = {"requestId": events.until("nyxid.approval.request")["requestId"], "approved": True}

    assert refusal(chat.send("approval.resolve", **yes)) == (403, "PERSON_REQUIRED")
    assert refusal(chat.seen_by(outsider).send("approval.resolve", **yes))[0] == 404
    assert refusal(elsewhere.send("approval.resolve", **yes))[0] == 404
    assert tracker.proxy_requests() == []

    deciding = chat.seen_by(person)
    twice = [deciding.send("approval.resolve", **yes, clientRequestId="a") for _ in range(2)]
    late = deciding.send("approval.resolve", **yes | {"approved": False})
    assert [each.status_code for each in twice] == [202, 202]
    assert refusal(late) == (409, "APPROVAL_ALREADY_CLOSED")
    assert (events.end()[0], len(tracker.proxy_requests())) == ("succeeded", 1)


def test_a_read_that_was_asked_about_gives_its_data(chat, person, agent, owner, tracker):
    agent.write(tracker, "Seen")
    person.add_rule("ask", methods=["GET"])
    in_order(owner, calls(read(tracker)), says("One."))
    events = chat.say()

    person.decide({"approval_request_id": events.until("nyxid.approval.request")["requestId"]})

    events.end()
    assert shown_results(asked(owner)[-1])[0]["data"]["items"][0]["title"] == "Seen"


def test_an_unanswered_approval_ends_the_turn_without_asking_again(asking, chat, owner, tracker):
    owner.script_model(calls(write(tracker)))
    events = chat.say()
    question = Approval.objects.filter(pk=events.until("nyxid.approval.request")["requestId"])

    question.update(expires_at=question.get().created_at)
    expire_overdue()

    assert events.end() == ("failed", "NYXID_CHAT_APPROVAL_EXPIRED")
    assert (len(asked(owner)), tracker.proxy_requests()) == (1, [])


def test_deciding_renews_the_deciders_own_credential(asking, person, owner, tracker):
    in_order(owner, calls(write(tracker)), says("Done."))
    events = (chat := Chat(person)).say()
    lose_credentials(chat, question := events.until("nyxid.approval.request"))

    chat.send("approval.resolve", requestId=question["requestId"], approved=True)

    assert (events.end(), len(tracker.records())) == (("succeeded", "Done."), 1)


def test_the_approvers_credential_is_never_used_for_an_agent(
    asking, api, sandbox, person, owner, tracker
):
    in_order(owner, calls(write(tracker)), says("Done."))
    events = (chat := Chat(api(sandbox.token(owner, client_id="app")))).say()
    lose_credentials(chat, question := events.until("nyxid.approval.request"))

    chat.seen_by(person).send("approval.resolve", requestId=question["requestId"], approved=True)
    chat.until(waitingFor="authorization")
    assert refusal(chat.seen_by(person).send("task.resume")) == (403, "credential_denied")
    assert tracker.proxy_requests() == []

    fresh = sandbox.token(owner, client_id="app")
    chat.seen_by(api(fresh)).send("task.resume")
    assert events.end() == ("succeeded", "Done.")
    assert [each["credential"] for each in tracker.proxy_requests()] == [sandbox.fingerprint(fresh)]


@pytest.mark.past_limit("TURN_PATIENCE")
def test_a_token_that_nyxid_refuses_waits_for_a_fresh_one_but_not_for_ever(
    sandbox, person, owner, turn_falls_due
):
    owner.script_model(says("Hello."))
    sandbox.revoke(person.credential)
    events = (chat := Chat(person)).say()
    assert events.until("nyxid.task.waiting")["waitingFor"] == "authorization"

    turn_falls_due(chat, waiting_since=timezone.now() - limits.TURN_PATIENCE)

    assert events.end() == ("failed", "CHAT_WAIT_EXPIRED")


@pytest.mark.past_limit("CALL_RESUMES")
def test_a_call_that_nyxid_keeps_refusing_is_not_resumed_for_ever(person, owner, tracker):
    owner.script_model(calls(write(tracker)))
    tracker.fault("POST", times=None, nyxid_error=2001)
    (chat := Chat(person)).say()

    chat.until(waitingFor="authorization")

    assert len(tracker.proxy_requests()) == 1 + limits.CALL_RESUMES
    assert tracker.requests() == []


def test_a_revoked_key_fails_the_turn(sandbox, chat, owner, tracker):
    in_order(owner, calls(read(tracker), delay=0.2), says("Never."))
    events = chat.say()
    wait_until(lambda: asked(owner))

    sandbox.revoke(chat.api.credential)

    assert (events.end(), tracker.requests()) == (("failed", "NYXID_UNAUTHORIZED"), [])


def test_a_delegation_token_is_refreshed_before_the_model_is_asked(api, sandbox, owner):
    owner.script_model(says("Hello."))
    expiring = sandbox.token(owner, "delegation", client_id=sandbox.client_id, ttl=60)

    assert Chat(api(expiring)).say().end() == ("succeeded", "Hello.")
    assert len(sandbox.nyxid_requests(owner, "/delegation/refresh")) == 1
    assert owner.model_requests()[0]["credential"] != sandbox.fingerprint(expiring)


def test_with_nobody_to_ask_the_model_is_told_so(api, sandbox):
    unverified = sandbox.user(email_verified=False)
    echo = sandbox.service(unverified, "echo")
    in_order(unverified, calls(invoke(echo, "DELETE", "/things/1")), says("I may not."))

    events = Chat(api(sandbox.key(unverified))).say()

    assert events.end() == ("succeeded", "I may not.")
    assert (events.results[0]["code"], echo.proxy_requests()) == ("APPROVAL_NO_APPROVER", [])


def test_a_key_is_kept_afresh_for_each_wait(asking, chat, person, owner, tracker):
    in_order(owner, calls(write(tracker, "First"), write(tracker, "Second")), says("Done."))
    events = chat.say()
    first = events.until("nyxid.approval.request")
    kept = VaultEntry.objects.filter(name=f"chat:{chat.id}:1:credential")
    kept.update(expires_at=timezone.now() + timedelta(minutes=5))

    person.decide({"approval_request_id": first["requestId"]})

    second = events.until("nyxid.approval.request")
    assert kept.get().expires_at > datetime.fromisoformat(second["expiresAt"])


def test_nyxids_own_approval_is_waited_for_until_the_caller_resumes(chat, owner, tracker):
    tracker.fault("POST", nyxid_error=7000)
    in_order(owner, calls(write(tracker)), says("Done."))
    events = chat.say()

    assert events.until("nyxid.task.waiting")["waitingFor"] == "nyxid_approval"
    step = events.until("nyxid.task.step.changed")
    assert (step["status"], bool(step["receipt"]["approval_request_id"])) == ("waiting", True)
    chat.send("task.resume")

    assert (events.end(), len(tracker.records())) == (("succeeded", "Done."), 1)
