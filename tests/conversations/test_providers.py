"""Chat with each provider's strict stand-in."""

import json
import time
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import connection

from connected_services import limits as call_limits
from connected_services.llm import endpoint
from connected_services.models import VaultEntry
from conversations import limits
from conversations.models import Turn
from tests.support import providers
from tests.support.chat import Chat, asked, calls, in_order, read, says, tool, write
from tests.support.providers import ANSWER, EVERY, KEY, NAMED, THOUGHT, Refused, chunk, error
from tests.support.waiting import wait_until

DONE = ("succeeded", ANSWER)
SKILL = tool("use_skill", skill="nyxid")


def kept_text(events):
    """What a client shows once it has dropped the discarded messages."""
    ends = [each["textMessageEnd"] for each in events.seen if "textMessageEnd" in each]
    kept = {end["messageId"] for end in ends if not end["discarded"]}
    said = [each["textMessageContent"] for each in events.seen if "textMessageContent" in each]
    return "".join(each["delta"] for each in said if each["messageId"] in kept)


@pytest.mark.parametrize("kind", EVERY)
def test_two_turns_of_tool_calls_and_no_reasoning_in_the_answer(provider, chat, tracker, kind):
    model = provider(kind, read(tracker), write(tracker))

    assert chat.say("File it").end() == DONE, chat.turn()["problem"]
    assert (events := chat.say("And again")).end() == DONE, chat.turn()["problem"]

    assert (len(model.requests), len(tracker.records()), kept_text(events)) == (4, 2, ANSWER)
    assert THOUGHT not in json.dumps([chat.transcript(), chat.state()])
    for request in model.requests:
        assert "x-api-key" not in request["headers"]
        assert chat.api.credential not in f"{request['headers']}{request['body']}"


@pytest.mark.parametrize("kind", NAMED)
@pytest.mark.parametrize("profile", ["studio", "assistant"])
def test_the_other_profiles_tools_are_accepted(provider, person, kind, profile):
    name = "list_external_workflow_capabilities" if profile == "studio" else "nyxid_services"
    provider(kind, tool(name))

    events = Chat(person, profile=profile).say()

    assert (events.end(), "code" in events.results[0]) == (DONE, False)


@pytest.mark.parametrize(
    "kind",
    [providers.OpenAIResponses, providers.Gemini, providers.DeepSeek, providers.Mistral],
)
def test_what_nyxid_passes_through_gets_the_same_care(
    provider, settings, monkeypatch, chat, owner, sandbox, kind
):
    model, destination = provider(kind, SKILL), endpoint._destination
    settings.LLM_URL = settings.LLM_API_KEY = ""

    def as_the_gateway(credential):
        url, headers, secret = destination(credential)
        (model.identity,) = headers.items()
        return url.replace(sandbox.url, model.origin), headers, secret

    monkeypatch.setattr(endpoint, "_destination", as_the_gateway)

    assert chat.say().end() == DONE
    assert [each["path"] for each in model.requests] == [endpoint.GATEWAY + kind.route] * 2
    assert chat.api.credential in model.identity[1]


def test_claude_calls_tools_through_nyxid(settings, chat, owner, tracker):
    settings.LLM_MODEL = "claude-sandbox"
    first = calls(read(tracker) | {"id": "a.1"}, write(tracker) | {"id": "b"}, answer=" ")
    second = calls(SKILL | {"id": "b"}, answer="One more.", offered="use_skill", round=1)
    in_order(owner, first, second, says(ANSWER, last="loaded"))

    assert (chat.say().end(), len(tracker.records())) == (DONE, 1)

    blocks = [[b["type"] for b in m["content"]] for m in asked(owner)[-1]["messages"][2:]]
    assert blocks == [["tool_use"] * 2, ["tool_result"] * 2, ["text", "tool_use"], ["tool_result"]]


def test_encrypted_reasoning_goes_back_within_its_turn(provider, chat):
    model = provider(providers.OpenAIResponses, SKILL)

    assert [chat.say().end(), chat.say().end()] == [DONE, DONE]

    types = [[item.get("type") for item in body["input"][2:]] for body in model.bodies]
    assert types[1] == ["reasoning", "function_call", "function_call_output"]
    assert types[2] == ["function_call", "function_call_output", None, None]
    assert Turn.objects.filter(conversation=chat.id).first().tokens == 2 * 77


def test_reasoning_is_encrypted_and_deleted_with_its_conversation(provider, chat):
    model = provider(providers.DeepSeek, SKILL)
    assert [chat.say().end(), chat.say().end()] == [DONE, DONE]

    own = [each for each in model.bodies[-1]["messages"] if each["role"] == "assistant"]
    assert [each["reasoning_content"] for each in own] == [THOUGHT] * 3
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            assert THOUGHT not in str(cursor.execute(f'SELECT * FROM "{table}"').fetchall()), table
    entries = VaultEntry.objects.filter(name__startswith=f"chat:{chat.id}:")
    assert entries.filter(name__contains=":reasoning:").count() == 4
    chat.api.delete(chat.url)
    wait_until(lambda: not entries.exists())


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("has_reasoning", [True, False], ids=["another model's", "stored before"])
def test_a_conversation_goes_on_without_reasoning_of_its_own(
    provider, settings, chat, kind, has_reasoning
):
    earlier = provider(providers.Reasoner, SKILL)
    earlier.new_id = lambda: "functions.use_skill:0/" + "x" * 60
    earlier.model = settings.LLM_MODEL = "earlier-model"
    assert chat.say().end() == DONE
    if not has_reasoning:
        VaultEntry.objects.filter(name__startswith=f"chat:{chat.id}:1:reasoning:").delete()
    model = provider(kind, SKILL)

    assert chat.say().end() == DONE, chat.turn()["problem"]
    assert THOUGHT not in json.dumps(model.bodies[0])


def test_the_setting_names_a_provider_that_the_models_name_hides(provider, settings, chat):
    provider(providers.Mistral, SKILL).model = settings.LLM_MODEL = "our-deployment"

    assert chat.say().end() == ("failed", "LLM_REQUEST_REFUSED")
    problem = chat.turn()["problem"]
    assert "not permitted: stream_options" in problem["message"]
    assert "AEVATAR_LLM_PROVIDER" in problem["nextAction"]

    settings.LLM_PROVIDER = "mistral"
    assert chat.say().end() == DONE


def test_a_minimal_host_gets_nothing_back_that_it_sent(provider, settings, chat):
    model = provider(providers.Provider, SKILL)
    model.thinking = lambda: [{"reasoning_content": THOUGHT}]
    model.options, settings.LLM_PROVIDER = model.options - {"stream_options"}, "minimal"

    assert chat.say().end() == DONE


def test_ollama_is_told_a_schemas_bounds_in_words(provider, settings, chat):
    model, settings.LLM_PROVIDER = provider(providers.Ollama), "ollama"

    assert chat.say().end() == DONE

    schemas = [each["function"]["parameters"] for each in model.bodies[0]["tools"]]
    bounded = [p for each in schemas for p in each["properties"].values() if "maximum" in p]
    assert bounded
    assert all(f"maximum {each['maximum']}" in each["description"] for each in bounded)


@pytest.mark.parametrize("kind", NAMED)
def test_each_cause_gets_its_own_advice_and_no_retry(provider, settings, chat, kind):
    model, problems = provider(kind), []

    def fail():
        chat.say().end()
        problems.append(chat.turn()["problem"])

    settings.LLM_API_KEY = "wrong"
    fail()
    settings.LLM_API_KEY, settings.LLM_MODEL = KEY, f"{kind.model}-x"
    fail()
    settings.LLM_MODEL, model.faults = kind.model, [Refused(*kind.full_context)]
    fail()
    model.faults = [Refused(429, error("You exceeded your current quota", "insufficient_quota"))]
    fail()
    model.answer = ""
    fail()
    settings.LLM_URL = model.origin
    fail()

    expected = {
        "LLM_KEY_REJECTED": "AEVATAR_LLM_API_KEY",
        "LLM_MODEL_UNKNOWN": "AEVATAR_LLM_MODEL",
        "LLM_CONTEXT_EXCEEDED": "AEVATAR_CHAT_CONTEXT_TOKENS",
        "LLM_QUOTA_EXHAUSTED": "Add credit",
        "LLM_ANSWER_EMPTY": "other words",
        "LLM_REQUEST_REFUSED": "ends in /v1",
    }
    assert ([each["code"] for each in problems], len(model.requests)) == (list(expected), 6)
    assert all(expected[each["code"]] in each["nextAction"] for each in problems)
    assert KEY[:11] not in json.dumps(problems)


def test_nyxids_own_refusals_are_told_apart(settings, sandbox, chat, owner):
    chat.say().end()
    assert "In NyxID, connect" in chat.turn()["problem"]["nextAction"]

    route = "/llm/gateway/v1/chat/completions"
    sandbox.fault(owner, route, status=401, json=error("invalid x-api-key", 401, "gateway_error"))
    assert chat.say().end() == ("failed", "LLM_KEY_REJECTED")
    assert "again in NyxID" in chat.turn()["problem"]["nextAction"]

    settings.LLM_MODEL = "no-such-model"
    assert chat.say().end() == ("failed", "LLM_MODEL_UNKNOWN")


@pytest.mark.parametrize(
    ("kind", "broken"),
    [
        (providers.DeepSeek, chunk("insufficient_system_resource")),
        (providers.Mistral, chunk("error")),
        (providers.Gemini, [error("The model is overloaded.")]),
        (providers.OpenAIResponses, {"type": "error", "code": "server_error", "message": "Oh"}),
    ],
)
def test_retries_repeat_no_call_and_double_no_text(provider, chat, tracker, kind, broken):
    model = provider(kind, write(tracker))
    busy = Refused(429, error("Too many tokens for this model's context window per minute"))
    model.faults = [busy, "drop", broken, None, Refused(529, error("Overloaded")), "drop", broken]

    events = chat.say()

    assert (events.end(), kept_text(events), len(model.requests)) == (DONE, ANSWER, 8)
    assert (len(events.results), len(tracker.proxy_requests())) == (1, 1)
    assert model.bodies[4] == model.bodies[7]


def test_pauses_double_and_are_as_long_as_the_provider_asks(provider, chat, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_RETRY_PAUSE", timedelta(seconds=0.05))
    model = provider(providers.Gemini)
    asks = [Refused(503, {}, {"Retry-After": "1"}), Refused(*model.rate_limit)]
    model.faults = [*asks, Refused(500, {}), Refused(408, {})]

    assert chat.say().end() == DONE

    pauses = [later["at"] - each["at"] for each, later in pairwise(model.requests)]
    assert all(pause >= least for pause, least in zip(pauses, (1, 1, 0.2, 0.4), strict=True))


@pytest.mark.past_limit("MODEL_RETRY_WAIT")
def test_a_longer_wait_is_left_to_the_person(provider, chat):
    model, seconds = provider(providers.OpenAI), call_limits.MODEL_RETRY_WAIT + 1
    model.faults = [Refused(429, {}, {"Retry-After": str(seconds)})]

    assert (chat.say().end(), len(model.requests)) == (("failed", "LLM_UNAVAILABLE"), 1)
    assert chat.turn()["problem"]["nextAction"] == f"Try again in {seconds} s."


def test_a_turn_can_be_stopped_while_it_waits_to_retry(provider, chat):
    model = provider(providers.OpenAI)
    model.faults = [Refused(429, {}, {"Retry-After": "100"})]
    events, began = chat.say(), time.monotonic()
    wait_until(lambda: model.requests)
    time.sleep(0.3)

    chat.control("task.stop")

    assert (events.end()[0], len(model.requests)) == ("stopped", 1)
    assert time.monotonic() - began < 50
