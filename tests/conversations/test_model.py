"""A model that fails, rambles or never stops, and how much it is shown."""

import json
from datetime import timedelta

import pytest

from conversations import limits
from conversations.models import Conversation
from tests.support.chat import asked, calls, in_order, says, shown_results, tool, write
from tests.support.client import outcome, refusal

COMPLETIONS = "/llm/gateway/v1/chat/completions"
SKILL = tool("use_skill", skill="nyxid")


def test_without_a_model_nothing_begins(settings, chat, owner):
    settings.LLM_MODEL = ""

    refused = chat.send("text", prompt="Hello")

    assert refusal(refused) == (409, "LLM_MODEL_NOT_CONFIGURED")
    assert "AEVATAR_LLM_MODEL" in refused.json()["next_action"]
    assert not Conversation.objects.filter(owner=owner.id).exists()


def test_the_sites_own_model_never_gets_a_nyxid_credential(settings, sandbox, chat, owner):
    provider = sandbox.user("Provider")
    provider.script_model(says("Hello."))
    settings.LLM_URL = f"{sandbox.url}/api/v1/llm/gateway/v1"
    settings.LLM_MODEL, settings.LLM_API_KEY = "deepseek-x", sandbox.key(provider)

    assert (chat.say().end(), asked(owner)) == (("succeeded", "Hello."), [])
    assert asked(provider)[0]["max_tokens"] == settings.CHAT_ANSWER_TOKENS


def test_a_temperature_is_sent_only_if_one_is_set(settings, chat, owner):
    owner.script_model(says("Hello."))
    chat.say().end()
    settings.CHAT_TEMPERATURE = 0.0
    chat.say().end()

    assert [body.get("temperature", "unset") for body in asked(owner)] == ["unset", 0]


def test_a_server_that_does_not_stream_is_understood(sandbox, chat, owner):
    whole = {"choices": [{"message": {"content": "All at once."}, "finish_reason": "stop"}]}
    sandbox.fault(owner, COMPLETIONS, status=200, json=whole)

    assert chat.say().end() == ("succeeded", "All at once.")


def test_an_answer_that_breaks_off_is_discarded_with_its_calls(chat, owner, tracker):
    in_order(owner, calls(write(tracker), answer="Half a", cut=True), says("Whole."))

    events = chat.say()
    assert events.end() == ("succeeded", "Whole.")

    ends = [event["textMessageEnd"] for event in events.seen if "textMessageEnd" in event]
    assert [end["discarded"] for end in ends] == [True, False]
    assert [each["content"] for each in chat.transcript()["messages"]] == ["Hello", "Whole."]
    assert tracker.proxy_requests() == []


@pytest.mark.past_limit("MODEL_ATTEMPTS")
@pytest.mark.parametrize(
    ("status", "code", "tries"),
    [(503, "LLM_UNAVAILABLE", 5), (400, "LLM_REQUEST_REFUSED", 1), (200, "LLM_ANSWER_INVALID", 1)],
)
def test_only_an_outage_is_tried_again(sandbox, chat, owner, status, code, tries):
    sandbox.fault(owner, COMPLETIONS, times=9, status=status, text="<html>")

    assert (chat.say().end(), len(asked(owner))) == (("failed", code), tries)


@pytest.mark.past_limit("CALLS_PER_ROUND", "ANSWER_STREAM_BYTES", "ANSWER_TIMEOUT")
@pytest.mark.parametrize(
    ("line", "count", "code"),
    [
        ({"finish_reason": "length"}, 1, "CHAT_ANSWER_TOO_LONG"),
        ({}, limits.CALLS_PER_ROUND + 1, "CHAT_TOO_MANY_CALLS"),
        ({"answer": "a" * 100_000}, 1, "LLM_ANSWER_INVALID"),
        ({"answer": " "}, 0, "LLM_ANSWER_EMPTY"),
        ({"finish_reason": "content_filter"}, 1, "LLM_ANSWER_CUT_OFF"),
        ({"pieces": ["Well", 5]}, 1, "LLM_NO_ANSWER"),
    ],
    ids=["cut off", "too many calls", "too large", "empty", "filtered", "too slow"],
)
def test_an_unusable_answer_runs_no_tool(chat, owner, tracker, monkeypatch, line, count, code):
    monkeypatch.setattr(limits, "ANSWER_STREAM_BYTES", 50_000)
    if code == "LLM_NO_ANSWER":
        monkeypatch.setattr(limits, "ANSWER_TIMEOUT", timedelta(milliseconds=100))
    owner.script_model(calls(*[write(tracker)] * count, **line))

    assert (chat.say().end(), tracker.proxy_requests()) == (("failed", code), [])


@pytest.mark.past_limit("ROUNDS")
def test_a_model_that_never_stops_runs_out_of_rounds(chat, owner, monkeypatch):
    monkeypatch.setattr(limits, "ROUNDS", 4)
    owner.script_model(calls(SKILL))

    assert (chat.say().end(), len(asked(owner))) == (("failed", "CHAT_ROUND_LIMIT"), 4)


@pytest.mark.past_limit("REPEATED_ROUNDS")
def test_a_model_that_goes_round_in_circles_is_stopped(chat, owner):
    a, b = (calls(tool("nyxid_service_inventory", cursor=each, query="")) for each in "ab")
    reordered = calls(tool("nyxid_service_inventory", query="", cursor="a"))
    in_order(owner, a, a, calls(SKILL), b, reordered, calls(SKILL), b, a, says("Never asked."))

    assert (chat.say().end(), len(asked(owner))) == (("failed", "CHAT_NO_PROGRESS"), 8)


def test_a_model_that_repeats_its_writes_makes_each_once(chat, owner, tracker):
    owner.script_model(calls(write(tracker, "One"), write(tracker, "Two")))

    events = chat.say()

    assert events.end() == ("failed", "CHAT_NO_PROGRESS")
    assert {each["code"] for each in events.results[2:]} == {"CHAT_WRITE_REPEATED"}
    assert len(tracker.proxy_requests()) == 2


@pytest.mark.past_limit("TURN_TOKENS")
@pytest.mark.parametrize(("reported", "rounds"), [(2000, 3), (10**30, 1), (0, 2)])
def test_tokens_are_counted_even_if_the_server_reports_none(
    chat, owner, monkeypatch, reported, rounds
):
    monkeypatch.setattr(limits, "TURN_TOKENS", 4500)
    usage = {"prompt_tokens": reported, "completion_tokens": 0}
    owner.script_model(calls(tool("no_such_tool"), usage=usage))

    assert (chat.say().end(), len(asked(owner))) == (("failed", "CHAT_TOKEN_LIMIT"), rounds)


@pytest.mark.past_limit("TOOL_RESULT_BYTES")
def test_a_result_that_is_too_large_is_refused_whole(chat, owner, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_RESULT_BYTES", 1000)
    in_order(owner, calls(SKILL), says("Too much."))

    chat.say().end()

    assert shown_results(asked(owner)[-1])[0]["code"] == "CHAT_TOOL_RESULT_TOO_LARGE"


def test_old_results_make_room_and_receipts_stay(settings, chat, owner, tracker):
    settings.CHAT_CONTEXT_TOKENS = 6000
    in_order(owner, calls(write(tracker)), *[calls(SKILL)] * 3, says("Done."))

    assert chat.say().end() == ("succeeded", "Done.")

    receipt, oldest, _, newest = shown_results(last := asked(owner)[-1])
    assert (outcome(receipt), list(oldest)) == (("success", "applied"), ["dropped"])
    assert newest["loaded"]
    assert len(json.dumps(last, separators=",:")) / 3 < 6100


@pytest.mark.past_limit("HISTORY_TURNS")
def test_the_oldest_turns_are_left_out_whole(settings, chat, owner, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_TURNS", 2)
    settings.CHAT_CONTEXT_TOKENS = 5000
    owner.script_model(says("Yes."))

    for prompt in ("one", "two", "three", "a" * 5000, "b" * 5000):
        chat.say(prompt).end()

    shown = [[m["content"][:5] for m in body["messages"][1::2]] for body in asked(owner)]
    assert shown[2:] == [["two", "three"], ["three", "aaaaa"], ["bbbbb"]]
    assert chat.say("c" * 20_000).end() == ("failed", "CHAT_CONTEXT_EXCEEDED")
