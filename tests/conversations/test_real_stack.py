"""Real processes, on each pair of database and broker: kills, races and lost messages."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from connected_services.execution.checkpoints import Checkpoint
from tests.connected_services.execution.test_secrets import dump, files
from tests.support.chat import Chat, asked, calls, in_order, read, says, shown_results, write
from tests.support.waiting import wait_until

DONE = ("succeeded", "Done.")


@pytest.fixture
def begin(api, sandbox, fragile):
    """Makes a new person with a tracker and a chat. `script` is given the tracker."""

    def make(script, **options):
        user = sandbox.user()
        tracker = sandbox.service(user, catalog_slug="plain-tracker")
        in_order(user, *script(tracker), says("Done."))
        return user, tracker, Chat(api(sandbox.token(user), fragile.url), **options)

    return make


def together(*actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return [each.result() for each in [pool.submit(action) for action in actions]]


@pytest.mark.past_limit("TURN_LEASE")
def test_turns_outlive_their_worker_and_repeat_no_write(begin, fragile):
    _, unsent, before = begin(lambda tracker: [calls(write(tracker))])
    _, sent, during = begin(lambda tracker: [calls(write(tracker))])
    _, written, after = begin(lambda tracker: [calls(write(tracker)), {"pieces": ["Do", 60]}])
    reader, being_read, reading = begin(lambda tracker: [calls(read(tracker))])
    fragile.hold(unsent, Checkpoint.BEFORE_CLAIM)
    for tracker in (sent, being_read):
        fragile.hold(tracker, Checkpoint.AFTER_SEND)
    with fragile.without_watchdogs():
        streams = [chat.say("A private matter") for chat in (before, during, after, reading)]
        for tracker in (unsent, sent, being_read):
            fragile.wait_until_held(tracker)
        streams[2].until("TEXT_MESSAGE_CONTENT")
        stored = dump(fragile) + files(fragile)

        fragile.kill("worker")

    uncertain = ("blocked", "NYXID_CHAT_OPERATION_OUTCOME_UNCERTAIN")
    assert [events.end() for events in streams] == [DONE, uncertain, DONE, DONE]
    assert [len(tracker.proxy_requests()) for tracker in (unsent, sent, written)] == [1, 1, 1]
    ends = [event["textMessageEnd"] for event in streams[2].seen if "textMessageEnd" in event]
    assert [end["discarded"] for end in ends] == [True, False]
    assert shown_results(asked(reader)[-1])[0]["status"] == "succeeded"
    for secret in ("A private matter", before.api.credential):
        assert secret.encode() not in stored


def test_reasoning_outlives_its_worker(begin, fragile):
    thinking = [{"reasoning": "A private "}, {"reasoning": "thought"}]
    user, tracker, chat = begin(lambda tracker: [calls(write(tracker), pieces=thinking)])
    fragile.hold(tracker, Checkpoint.BEFORE_CLAIM)
    with fragile.without_watchdogs():
        events = chat.say()
        fragile.wait_until_held(tracker)
        stored = dump(fragile) + files(fragile)

        fragile.kill("worker")

    assert (events.end(), len(asked(user))) == (DONE, 2)
    assert asked(user)[1]["messages"][2]["reasoning_content"] == "A private thought"
    assert b"A private thought" not in stored


@pytest.mark.parametrize("copies", [0, 5])
def test_lost_and_repeated_messages_ask_and_write_once(begin, fragile, copies):
    user, tracker, chat = begin(lambda tracker: [calls(write(tracker))])

    with fragile.publishing(copies):
        events = chat.say()
        if copies:
            events.until("TOOL_CALL_END")

    assert (events.end(), len(asked(user)), len(tracker.proxy_requests())) == (DONE, 2, 1)


def test_of_racing_messages_one_begins_a_turn(begin):
    *_, chat = begin(lambda tracker: [says("Hello."), {"pieces": [60]}])
    twins = together(*[lambda: Chat(chat.api).say(clientRequestId="first")] * 4)
    assert {events.end() for events in twins} == {("succeeded", "Hello.")}
    (chat.id,) = {events.seen[0]["conversationId"] for events in twins}

    def say():
        body = {"type": "text", "conversationId": chat.id, "prompt": "Me first"}
        with chat.api.stream("POST", "/api/chat", json=body) as response:
            return response.status_code

    assert sorted(together(*[say] * 4)) == [200, 409, 409, 409]
    turn = {"turnId": chat.turn()["turnId"]}
    *stops, deletion = together(
        *(partial(chat.send, "task.stop", **turn, stopRequestId=name) for name in "abc"),
        partial(chat.api.delete, chat.url),
    )
    assert (deletion.status_code, {each.status_code for each in stops} <= {202, 404}) == (202, True)


def test_a_confirmation_that_races_a_stop_is_reported_truthfully(begin):
    def race(_):
        _, tracker, chat = begin(lambda tracker: [calls(write(tracker))], planGate=True)
        plan = chat.say().until("nyxid.plan.changed")["planId"]
        answers = together(
            lambda: chat.send("plan.resolve", planId=plan, confirmed=True),
            lambda: chat.send("plan.resolve", planId=plan, confirmed=False),
            lambda: chat.control("task.stop"),
        )
        chat.follow().end()
        step = wait_until(lambda: (s := chat.turn()["steps"][0])["status"] != "running" and s)
        return [each.status_code for each in answers], step, tracker

    for (confirming, rejecting, stopping), step, tracker in map(race, range(3)):
        assert (sorted([confirming, rejecting]), stopping) in (([202, 409], 202), ([409, 409], 202))
        sent = len(tracker.proxy_requests())
        assert sent == (step["externalEffect"] == "confirmed") <= (confirming == 202)
