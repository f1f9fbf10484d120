"""A turn from its prompt to its answer."""

import json

from connected_services.models import Call, VaultEntry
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


def test_a_turn_reads_writes_and_answers(chat, owner, tracker):
    in_order(
        owner,
        calls(tool("nyxid_service_inventory"), answer="Let me look."),
        calls(read(tracker), write(tracker)),
        says("Filed it."),
    )

    events = chat.say("File a bug")

    assert events.end() == ("succeeded", "Filed it.")
    inventory, projection, receipt = shown_results(asked(owner)[-1])
    assert tracker.id in [each["user_service_id"] for each in inventory["instances"]]
    assert (projection["status"], outcome(receipt)) == ("succeeded", ("success", "applied"))
    assert events.results == [inventory, projection, receipt]
    assert [request["method"] for request in tracker.proxy_requests()] == ["GET", "POST"]
    assert [event["sequence"] for event in events.seen] == list(range(1, len(events.seen) + 1))
    assert [(step["status"], step["externalEffect"]) for step in chat.turn()["steps"]] == [
        ("done", "not_applied"),
        ("done", "not_applied"),
        ("done", "confirmed"),
    ]
    changes = [e["custom"]["payload"] for e in events.seen if "custom" in e]
    assert "not_applied" not in [each["externalEffect"] for each in changes[-3:]]
    said = [(each["role"], each["content"]) for each in chat.transcript()["messages"]]
    assert said == [
        ("user", "File a bug"),
        ("assistant", "Let me look."),
        ("assistant", ""),
        ("assistant", "Filed it."),
    ]


def test_a_later_turn_is_shown_the_earlier_ones(chat, owner):
    in_order(owner, says("Hello, Ada."), says("Ada."))
    chat.say("I am Ada").end()

    assert chat.say("Who am I?").end() == ("succeeded", "Ada.")
    assert [(each["role"], each["content"]) for each in asked(owner)[-1]["messages"][1:]] == [
        ("user", "I am Ada"),
        ("assistant", "Hello, Ada."),
        ("user", "Who am I?"),
    ]


def test_a_client_that_drops_comes_back_for_exactly_the_rest(chat, owner, tracker):
    in_order(owner, calls(write(tracker), answer="Filing."), says("Done."))
    first = chat.say()
    first.until("TEXT_MESSAGE_CONTENT")
    first.close()
    chat.until(status="succeeded")

    rest, whole = chat.follow({"Last-Event-ID": first.last_id}), chat.follow()

    assert rest.end() == whole.end() == ("succeeded", "Done.")
    assert first.seen + rest.seen == whole.seen
    assert chat.api.get(f"{chat.url}/events", params={"after": len(whole.seen)}).status_code == 204
    said_again = {"type": "text", "prompt": "Hello"}
    posted = chat.api.post("/api/chat", json=said_again, headers={"Last-Event-ID": first.last_id})
    assert refusal(posted) == (400, "invalid_arguments")
    assert len(tracker.proxy_requests()) == 1


def test_a_request_sent_again_is_the_same_turn(agent, owner, tracker):
    in_order(owner, calls(write(tracker)), says("Done."))
    first = Chat(agent).say("File it", clientRequestId="one")
    first.end()

    again = Chat(agent).stream("text", {"Idempotency-Key": "one"}, prompt="File it")
    other = Chat(agent).send("text", prompt="Something else", clientRequestId="one")

    again.end()
    assert again.seen == first.seen
    assert refusal(other) == (409, "IDEMPOTENCY_CONFLICT")
    assert (len(asked(owner)), len(tracker.proxy_requests())) == (2, 1)
    assert len(agent.get("/api/chat/conversations").json()["conversations"]) == 1


def test_the_models_mistakes_come_back_to_it_as_results(chat, owner, tracker):
    mistakes = [
        tool("aevatar_create_member_workflow_draft"),
        tool("functions.no such/tool"),
        {"name": "nyxid_invoke_operation", "arguments": '{"method": "POST", '},
        tool("nyxid_invoke_operation", method=7),
        write(tracker, title=""),
    ]
    in_order(owner, calls(*({**each, "id": "same"} for each in mistakes)), says("Sorry."))

    assert chat.say().end() == ("succeeded", "Sorry.")
    *refusals, receipt = shown_results(asked(owner)[-1])
    assert [each["code"] for each in refusals] == ["TOOL_NOT_FOUND"] * 2 + ["invalid_arguments"] * 2
    assert (outcome(receipt), receipt["error_message_untrusted"]) == (
        ("error", "not_applied"),
        True,
    )
    assert [step["status"] for step in chat.turn()["steps"]] == ["failed"] * 5
    assert len(tracker.proxy_requests()) == 1


def test_nothing_said_is_stored_in_plain_and_the_credential_goes_with_the_turn(chat, owner):
    owner.script_model(says("A secret answer"))

    chat.say("A secret question").end()

    kept = VaultEntry.objects.filter(name__startswith=f"chat:{chat.id}:")
    assert not [entry for entry in kept if entry.name.endswith("credential")]
    assert "secret" not in json.dumps([entry.ciphertext for entry in kept]).lower()
    assert chat.api.credential not in json.dumps([chat.transcript(), asked(owner)])


def test_calls_are_the_callers_own_and_in_the_ledger(chat, owner, tracker):
    in_order(owner, calls(read(tracker)), says("None."))

    chat.say().end()

    call = Call.objects.get(pk=chat.turn()["steps"][0]["callId"])
    me = chat.api.get("/api/me").json()
    assert (call.owner, call.caller, call.tool_set) == (owner.id, me["caller"], "services")
