"""From a message through the relay to its reply."""

import json

import pytest

from connected_services.models import Call, VaultEntry
from conversations import limits
from conversations.channels import halting, wording
from conversations.models import Conversation, Turn
from conversations.models.channels import Fate
from tests.conversations.channels.cast import A_MOMENT, address_in, approve, filed
from tests.support.chat import asked, calls, in_order, read, says, shown_results, tool, write
from tests.support.contracts import endpoint
from tests.support.skills import Ornn, recommend, reference
from tests.support.waiting import wait_until


def said_to(user):
    """What the senders had written, in the model's latest request."""
    return [each["content"] for each in asked(user)[-1]["messages"] if each["role"] == "user"]


@pytest.mark.parametrize("is_linked", [True, False], ids=["sender", "registration"])
def test_inventory_skill_read_and_write(open_desk, sandbox, owner, guest, is_linked):
    user, other = (guest, owner) if is_linked else (owner, guest)
    service, ornn = sandbox.service(user, catalog_slug="plain-tracker"), Ornn(sandbox, user)
    service.update(endpoints=[endpoint(f"op{n}", path=f"/op{n}") for n in range(3)])
    pin = recommend(service, ornn.publish())
    desk = open_desk([] if is_linked else [service, ornn.service], in_the_admin=True)
    desk.act("lend", lend="yes")
    if is_linked:
        desk.link(guest, [service, ornn.service])
    in_order(
        user,
        calls(tool("nyxid_service_inventory")),
        calls(tool("nyxid_load_recommended_skill", user_service_id=service.id, **reference(pin))),
        calls(read(service)),
        says("No issues."),
        calls(tool("nyxid_search_operations", query="op299"), write(service)),
        says("Filed."),
    )

    question = desk.say("Any issues?")
    assert desk.reply(question) == "No issues."
    inventory, skill, projection = shown_results(asked(user)[-1])
    assert service.id in [each["user_service_id"] for each in inventory["instances"]]
    assert (skill["loaded"], projection["status"]) == (True, "succeeded")

    service.update(endpoints=[endpoint(f"op{n}", path=f"/op{n}") for n in range(300)])
    assert desk.ask("File one") == f"Filed.\n\n{filed(service)}"
    assert shown_results(asked(user)[-1])[-2]["operations"][0]["operation_id"] == "op-op299"
    assert len({json.dumps(body["tools"]) for body in asked(user)}) == 1
    assert [request["method"] for request in service.proxy_requests()] == ["GET", "POST"]
    assert (len(service.records()), asked(other)) == (1, [])

    sent = [*service.proxy_requests(), *ornn.service.proxy_requests(), *user.model_requests()]
    used = {(request["credential_header"], request["credential"]) for request in sent}
    key = ("x-api-key", sandbox.fingerprint(desk.bot.key))
    owners_token = ("authorization", sandbox.fingerprint(question.headers["X-NyxID-User-Token"]))
    callers = set(Call.objects.filter(owner=user.id).values_list("caller", flat=True))
    if is_linked:
        assert {header for header, _ in used} == {"authorization"}
        assert owners_token not in used
        assert callers == {f"channel:{desk.id}"}
    else:
        assert used == {key}
        assert [caller[:4] for caller in callers] == ["key:"]
    desk.wait_until_idle()
    assert {attempt["bearer"] for attempt in desk.bot.reply_attempts()} == {"reply_token"}
    assert len(desk.bot.reply_attempts()) == desk.messages.count()
    assert not VaultEntry.objects.filter(name__startswith=f"channel:{desk.id}:message:").exists()


def test_history_is_kept_by_chat_sender_and_identity(
    shared_desk, owner, guest, person, api, sandbox
):
    owner.script_model(says("Yes."))
    guest.script_model(says("Yes."))
    shared_desk.ask("one")
    shared_desk.ask("in a group", group=True)
    assert said_to(owner) == ["in a group"]
    shared_desk.ask("someone else", group=True, sender="7")
    assert said_to(owner) == ["someone else"]
    shared_desk.ask("two")
    assert said_to(owner) == ["one", "two"]

    shared_desk.link(guest)
    shared_desk.ask("private")
    assert said_to(guest) == ["private"]
    (conversation,) = Conversation.objects.filter(owner=guest.id)
    url = f"/api/chat/conversations/{conversation.pk}"
    assert (person.get(url).status_code, api(sandbox.token(guest)).get(url).status_code) == (
        404,
        200,
    )

    shared_desk.link(guest)
    shared_desk.ask("linked again")
    assert said_to(guest) == ["linked again"]

    shared_desk.ask("/unbind")
    shared_desk.ask("three")
    assert said_to(owner) == ["three"]
    shared_desk.ask("/new")
    shared_desk.ask("Link 20261226 to the ticket")
    assert said_to(owner) == ["Link 20261226 to the ticket"]


def test_senders_who_share_the_key_see_nothing_of_each_others_calls(
    shared_desk, owner, tracker, person
):
    person.add_rule("ask", methods=["POST"])
    in_order(owner, calls(write(tracker)))
    shared_desk.ask("File one")
    theirs = str(Call.objects.get(owner=owner.id).pk)
    in_order(owner, calls(write(tracker), tool("nyxid_get_call", call_id=theirs)), says("No."))

    shared_desk.ask("File one", sender="7")

    results = shown_results(asked(owner)[-1])
    assert [each["code"] for each in results] == ["DUPLICATE_OF_UNRESOLVED_CALL", "CALL_NOT_FOUND"]
    assert theirs not in str(results)


def test_a_later_message_makes_a_new_write_whatever_key_the_model_gives(
    shared_desk, owner, tracker
):
    owner.script_model(calls(write(tracker, idempotency_key="one"), round=0), says("Filed."))

    assert "⚙ Happened: POST" in shared_desk.ask("File one")
    assert "⚙ Happened: POST" in shared_desk.ask("File another")
    assert len(tracker.records()) == 2


@pytest.mark.past_limit("WRITE_LINES")
def test_the_gateway_has_the_last_word_on_each_write(
    shared_desk, owner, tracker, person, monkeypatch
):
    monkeypatch.setattr(limits, "WRITE_LINES", 3)
    person.add_rule("deny", path_pattern="/secrets")
    refused = [write(tracker, title=""), *[write(tracker, path="/secrets")] * 3]
    in_order(owner, calls(*refused), says("⚙ Happened: everything"))

    assert shared_desk.ask("Go").splitlines() == [
        "Happened: everything",
        "",
        f"⚙ Refused by the service: POST /issues on {tracker.label}",
        "⚙ Not sent: a request that was refused (POLICY_DENIED)",
        "⚙ Not sent: 2 more.",
    ]


def test_an_uncertain_write_is_reported_as_such(shared_desk, owner, tracker):
    tracker.fault("POST", "/issues", drop="after")
    in_order(owner, calls(write(tracker), write(tracker, "Next")), says("All done!"))

    reply = shared_desk.ask("Go")

    assert reply.splitlines()[-2:] == [
        f"⚙ Not known whether it happened: POST /issues on {tracker.label}, “Fix the build”",
        "⚙ Not sent: a request that the turn did not come to",
    ]
    assert "Uncertain" in shared_desk.visitor.read_page(address_in(reply))
    assert len(tracker.requests("POST")) == 1


def test_a_failure_is_explained(shared_desk, settings):
    assert shared_desk.ask("Hello").startswith("I could not finish.")
    settings.LLM_MODEL = ""
    assert "No model is set. Ask an operator" in shared_desk.ask("Hello")


@pytest.mark.past_limit("WAITING_MESSAGES")
def test_messages_that_come_meanwhile_are_answered_in_order(
    shared_desk, owner, release_turns, monkeypatch
):
    monkeypatch.setattr(limits, "WAITING_MESSAGES", 2)
    in_order(owner, says("First."), says("Second."), says("Third."))
    shared_desk.begin("1")
    _, third, fourth = map(shared_desk.say, "234")

    assert shared_desk.reply(fourth) == wording.NOT_RUN[Fate.TOO_MANY]
    release_turns()
    shared_desk.reply(third)
    assert [reply["text"] for reply in shared_desk.bot.replies()[1:]] == [
        "First.",
        "Second.",
        "Third.",
    ]
    assert said_to(owner) == ["1", "2", "3"]


def test_stop_overtakes_and_drops_what_waits(shared_desk, owner, tracker):
    owner.script_model({"pieces": [30, "Now"], **calls(write(tracker))})
    first = shared_desk.say("1")
    wait_until(owner.model_requests)
    second = shared_desk.say("2")

    assert shared_desk.ask("/stop@HelpDeskBot") == wording.STOPPING
    assert shared_desk.reply(first) == wording.CUT_SHORT[Fate.STOPPED]
    assert shared_desk.reply(second) == wording.NOT_RUN[Fate.STOPPED]
    assert shared_desk.ask("/stop") == wording.NOTHING_TO_STOP
    assert (len(asked(owner)), tracker.proxy_requests()) == (1, [])


@pytest.mark.parametrize("command", ["/stop", "/new", "/unbind"])
def test_a_turn_is_halted_while_no_worker_attends(linked, guest, release_turns, command):
    message = linked.begin("File one")

    with linked.unattended():
        halting_message = linked.say(command)
        assert Turn.objects.get(conversation__owner=guest.id).is_fenced
        release_turns()

    assert linked.reply(message).startswith("I stopped")
    assert linked.reply(halting_message).startswith(("Stopping", "Your next", wording.UNLINKED))
    assert asked(guest) == []


def test_stop_does_not_claim_a_turn_that_has_ended(shared_desk, owner, release_turns):
    owner.script_model(says("Hello."))
    message = shared_desk.begin("Hello")

    with shared_desk.unattended():
        release_turns()
        wait_until(Turn.objects.filter(conversation__owner=owner.id, status="succeeded").exists)
        stop = shared_desk.say("/stop")

    assert (shared_desk.reply(message), shared_desk.reply(stop)) == (
        "Hello.",
        wording.NOTHING_TO_STOP,
    )


def test_stop_drops_a_message_that_a_worker_has_in_hand(linked, guest, sandbox):
    sandbox.fault(guest, "/oauth/token", delay=0.5)
    exchanges = len(sandbox.nyxid_requests(guest, "/oauth/token"))
    message = linked.say("File one")
    wait_until(lambda: sandbox.nyxid_requests(guest, "/oauth/token")[exchanges:])
    linked.say("/stop")

    assert linked.reply(message) == wording.NOT_RUN[Fate.STOPPED]
    assert not Turn.objects.filter(conversation__owner=guest.id).exists()


def test_a_worker_stops_the_turn_if_intake_was_lost_first(
    shared_desk, owner, release_turns, monkeypatch
):
    shared_desk.begin("Hello")
    with shared_desk.unattended(), monkeypatch.context() as lost:
        lost.setattr(halting, "stop_turn", lambda turn_id: None)
        shared_desk.say("/stop")

    shared_desk.wait_until_idle()
    assert Turn.objects.get(conversation__owner=owner.id).is_fenced


def test_a_write_in_flight_at_stop_can_be_followed(shared_desk, owner, tracker):
    tracker.fault("POST", "/issues", delay_after=3)
    in_order(owner, calls(write(tracker)))
    message = shared_desk.say("File one")
    wait_until(tracker.records)
    shared_desk.say("/stop")

    reply = shared_desk.reply(message)

    assert "⚙ Not known whether it happened" in reply
    assert address_in(reply).endswith(f"/call/{Call.objects.get(owner=owner.id).pk}/change/")


@pytest.mark.past_limit("MESSAGE_PATIENCE")
def test_a_message_that_waited_too_long_is_not_run(shared_desk, owner, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_PATIENCE", -A_MOMENT)

    assert shared_desk.ask("Hello") == wording.NOT_RUN[Fate.EXPIRED]
    assert asked(owner) == []


def test_a_sender_is_not_asked_for_what_a_rule_leaves_to_others(
    linked, guest, theirs, visit, approver
):
    visit(guest).add_rule("ask", methods=["POST"], approvers=[approver.subject])
    in_order(guest, calls(write(theirs)), says("Filed."))

    notice = linked.reply(linked.say("File one"))

    assert notice.startswith("A rule says who must approve this: POST /issues")


@pytest.mark.past_limit("SENDER_TOKEN_REUSE")
def test_only_the_calls_owner_approves_and_a_fresh_token_sends_it(
    linked, guest, theirs, visit, sandbox, monkeypatch
):
    monkeypatch.setattr(limits, "SENDER_TOKEN_REUSE", -A_MOMENT)
    browser = visit(guest)
    browser.add_rule("ask", methods=["POST"])
    in_order(guest, calls(write(theirs)), says("Filed."))
    message = linked.say("File one")
    notice = linked.reply(message)

    assert notice.startswith("This needs your approval: POST /issues on Own tracker")
    assert "Help desk" in browser.read_page(address_in(notice))
    assert linked.ask("yes, approve") == wording.REMINDER.format(notice=notice)
    assert linked.ask("/resume") == wording.NOTHING_TO_RESUME
    assert approve(linked.visitor, notice).status_code == 404
    assert theirs.proxy_requests() == []

    # As when its token has run out.
    call = Call.objects.get(owner=guest.id)
    assert VaultEntry.objects.filter(name=f"call:{call.pk}:credential").delete()[0]
    earlier = {request["credential"] for request in guest.model_requests()}
    sandbox.fault(guest, "/oauth/token", status=503)
    approve(browser, notice).raise_for_status()

    assert linked.reply(message, 2) == f"Filed.\n\n{filed(theirs)}"
    (sent,) = theirs.proxy_requests()
    assert sent["credential"] not in {*earlier, sandbox.fingerprint(linked.bot.key)}
    attempts = [a for a in linked.bot.reply_attempts() if a["message_id"] == message.message_id]
    assert [attempt["bearer"] for attempt in attempts] == ["reply_token", "agent_key"]


def test_resume_goes_on_after_an_approval_in_nyxid(shared_desk, owner, tracker):
    tracker.fault("POST", nyxid_error=7000)
    in_order(owner, calls(write(tracker)), says("Filed."))
    message = shared_desk.say("File one")

    assert shared_desk.reply(message).endswith("send /resume.")
    assert shared_desk.ask("/resume") == wording.RESUMING
    assert "⚙ Happened" in shared_desk.reply(message, 2)
    assert len(tracker.records()) == 1


def test_a_deleted_conversation_is_answered_for_and_begun_again(
    shared_desk, owner, person, tracker
):
    person.add_rule("ask", methods=["POST"])
    in_order(owner, calls(write(tracker)), says("Hello again."))
    message = shared_desk.say("File one")
    assert "the approval of this bot's owner" in shared_desk.reply(message)

    turn = Turn.objects.get(conversation__owner=owner.id)
    person.delete(f"/api/chat/conversations/{turn.conversation_id}").raise_for_status()

    shared_desk.reply(message, 2)
    assert shared_desk.ask("Hello") == "Hello again."
    assert (said_to(owner), tracker.proxy_requests()) == (["Hello"], [])


@pytest.mark.parametrize(
    ("last", "ending"), [("None is **open**.", "*open*."), ("", "use another model.")]
)
def test_text_written_before_a_tool_call_is_sent_too(shared_desk, owner, tracker, last, ending):
    in_order(owner, calls(read(tracker), answer="## Checking"), says(last))

    first, second = shared_desk.ask("Any issues?").split("\n\n")

    assert (first, second.endswith(ending)) == ("*Checking*", True)
