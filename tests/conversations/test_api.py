"""Whose conversation it is, what is refused, and how long it is kept."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from connected_services.models import VaultEntry
from conversations import lifecycle, limits
from conversations.models import Conversation, Turn
from tests.support.chat import Chat, calls, in_order, says, write
from tests.support.client import outcome, refusal

LIST = "/api/chat/conversations"


@pytest.fixture(autouse=True)
def polite(owner):
    owner.script_model(says("Hello."))


@pytest.fixture
def waiting(chat, person, owner, tracker):
    """The chat's stream, and the approval that it waits for."""
    person.add_rule("ask", methods=["POST"])
    in_order(owner, calls(write(tracker)), says("Done."))
    events = chat.say()
    question = events.until("nyxid.approval.request")
    return events, {"approval_request_id": question["requestId"], "call_id": question["callId"]}


def listed(api, **params):
    return [each["conversationId"] for each in api.get(LIST, params=params).json()["conversations"]]


def kept(chat):
    return VaultEntry.objects.filter(name__startswith=f"chat:{chat.id}:").count()


def test_an_agent_sees_its_own_and_the_owner_sees_all(api, sandbox, chat, person, outsider, owner):
    chat.say().end()

    for stranger in (outsider, api(sandbox.key(owner))):
        theirs = chat.seen_by(stranger)
        attempts = [
            *(stranger.get(chat.url + part) for part in ("", "/state", "/events")),
            stranger.delete(chat.url),
            theirs.send("text", prompt="Hello"),
            theirs.control("task.stop"),
        ]
        assert {refusal(each) for each in attempts} == {(404, "CONVERSATION_NOT_FOUND")}
        assert listed(stranger) == []
    assert listed(person) == listed(chat.api) == [chat.id]
    assert chat.seen_by(person).transcript() == chat.transcript()
    assert refusal(chat.seen_by(person).send("text", prompt="Hi")) == (403, "credential_denied")


@pytest.mark.past_limit("PROMPT_CHARS", "READINESS_CAPABILITIES")
def test_bad_commands_are_refused_by_name_and_begin_nothing(agent, owner):
    text = {"type": "text", "prompt": "Hello"}
    capability = {"userServiceId": "a", "readinessCapabilityId": "b"}
    causes = [
        ([], "`type`"),
        ({"type": "txet"}, "`type`"),
        ({"type": "input.resolve", "requestId": "a"}, "input"),
        (text | {"prompt": " "}, "`prompt`"),
        (text | {"prompt": "a" * (limits.PROMPT_CHARS + 1)}, "`prompt`"),
        (text | {"profile": "management"}, "`profile`"),
        (text | {"plangate": True}, "`plangate`"),
        (text | {"planGate": "yes"}, "`planGate`"),
        (text | {"scopeId": "a"}, "`scopeId`"),
        (text | {"conversationId": "a"}, "`conversationId`"),
        (text | {"readinessCapabilities": [capability] * 101}, "`readinessCapabilities`"),
        (text | {"readinessCapabilities": [{"readinessCapabilityId": "b"}]}, "userServiceId"),
        ({"type": "approval.resolve", "conversationId": str(uuid4())}, "`approved`"),
    ]

    for body, cause in causes:
        refused = agent.post("/api/chat", json=body)
        assert (refusal(refused)[0] in (400, 409), cause in refused.json()["message"]) == (
            True,
            True,
        )
    assert listed(agent) == []


def test_state_is_not_sent_again_until_it_changes(chat):
    chat.say().end()
    after = {"afterStateVersion": chat.state()["stateVersion"]}
    assert chat.api.get(f"{chat.url}/state", params=after).json()["status"] == "not_modified"

    chat.say().end()

    assert chat.api.get(f"{chat.url}/state", params=after).json()["turnId"] == chat.turn_id


@pytest.mark.past_limit("CONVERSATIONS_PER_PAGE", "TURNS_PER_PAGE")
def test_lists_and_transcripts_come_in_pages(chat, agent, owner, monkeypatch):
    monkeypatch.setattr(limits, "TURNS_PER_PAGE", 2)
    for prompt in ("one", "two", "three"):
        chat.say(prompt).end()
    caller = Conversation.objects.get(pk=chat.id).caller
    Conversation.objects.bulk_create(Conversation(owner=owner.id, caller=caller) for _ in range(50))

    newest, first_page = chat.transcript(), agent.get(LIST, params={"pageSize": 99}).json()

    assert [message["content"] for message in newest["messages"][::2]] == ["two", "three"]
    earlier = chat.transcript(cursor=newest["nextCursor"])
    assert (earlier["messages"][0]["content"], earlier["nextCursor"]) == ("one", None)
    assert listed(agent, cursor=first_page["nextCursor"]) == [chat.id]


def test_a_caller_has_only_so_many_open_turns(settings, waiting, agent):
    settings.CALLER_PENDING_LIMIT = 1

    assert refusal(Chat(agent).send("text", prompt="Hello")) == (429, "CALLER_PENDING_LIMIT")


def test_deleting_forgets_what_was_said_and_cancels_what_has_not_left(
    waiting, chat, agent, tracker
):
    events, call = waiting

    assert agent.delete(chat.url).status_code == 202

    assert events.end() == ("failed", "CONVERSATION_NOT_FOUND")
    assert (refusal(agent.get(chat.url))[0], kept(chat)) == (404, 0)
    assert (outcome(agent.call(call)), tracker.proxy_requests()) == (
        ("cancelled", "not_applied"),
        [],
    )


def test_turns_expire_one_by_one_and_the_conversation_with_its_last(settings, chat):
    for prompt in ("old", "new"):
        chat.say(prompt).end()
    turns, before = Turn.objects.filter(conversation=chat.id), kept(chat)
    long_ago = timezone.now() - settings.CHAT_RETENTION - timedelta(seconds=1)

    turns.filter(number=1).update(ended_at=long_ago)
    lifecycle.drop_expired()
    assert (chat.transcript()["messages"][0]["content"], kept(chat) < before) == ("new", True)

    turns.update(ended_at=long_ago)
    lifecycle.drop_expired()
    assert (listed(chat.api), kept(chat)) == ([], 0)


@pytest.mark.past_limit("LOST_WORKERS")
def test_a_turn_that_keeps_losing_its_worker_is_given_up(waiting, chat, agent):
    events, call = waiting
    Turn.objects.filter(pk=chat.turn_id).update(
        lost_workers=limits.LOST_WORKERS - 1, leased_until=timezone.now()
    )

    chat.send("task.resume")

    assert events.end() == ("failed", "CHAT_TURN_LOST")
    assert outcome(agent.call(call)) == ("cancelled", "not_applied")
