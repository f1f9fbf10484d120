import json

import httpx
import pytest

from tests.support.sandbox import SandboxError

ROUTE = "/api/v1/llm/gateway/v1/chat/completions"
HELLO = {"role": "user", "content": "hello"}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "found"}


def tools(name):
    return [{"type": "function", "function": {"name": name}}]


@pytest.fixture
def ask(sandbox, wire, owner):
    key = sandbox.key(owner)

    def ask(*messages, key=key, **fields):
        body = {"model": "gpt-sandbox", "messages": messages or [HELLO]} | fields
        return wire.call(key, ROUTE, "POST", json=body)

    return ask


def said(response):
    return response.json()["choices"][0]["message"]


def test_a_stream_has_the_chunks_of_a_real_provider(owner, ask):
    owner.script_model(
        {
            "pieces": [{"reasoning": "Hm"}, "Let me", 0.01, " look"],
            "tool_calls": [
                {"name": "look", "arguments": {"for": "café"}},
                {"name": "look", "arguments": "{broken"},
            ],
            "usage": {"prompt_tokens": 7, "completion_tokens": 2},
        }
    )

    response = ask(stream=True, stream_options={"include_usage": True})

    *events, done = [each.removeprefix("data: ") for each in response.text.split("\n\n")[:-1]]
    *chunks, finish, usage = map(json.loads, events)
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    assert (response.headers["Content-Type"], done) == ("text/event-stream", "[DONE]")
    assert deltas[:4] == [
        {"role": "assistant", "content": ""},
        {"content": None, "reasoning_content": "Hm"},
        {"content": "Let me"},
        {"content": " look"},
    ]
    for index, arguments in enumerate(['{"for": "café"}', "{broken"]):
        first, *rest = [c for d in deltas[4:] for c in d["tool_calls"] if c["index"] == index]
        parts = [each["function"]["arguments"] for each in rest]
        assert (first["function"]["name"], len(parts), "".join(parts)) == ("look", 3, arguments)
    assert finish["choices"][0]["finish_reason"] == "tool_calls"
    assert (usage["choices"], usage["usage"]["total_tokens"]) == ([], 9)
    assert "usage" not in ask(stream=True).text


def test_the_first_line_whose_conditions_hold_is_used(owner, ask):
    owner.script_model(
        {"times": 1, "answer": "once"},
        {"round": 1, "last": "found", "answer": "after the tool"},
        {"round": 0, "last": "hello", "tool_calls": [{"name": "look"}]},
        {"when": "hello", "answer": "earlier"},
    )
    later = [HELLO, CALLING, RESULT, {"role": "user", "content": "found"}]

    assert said(ask())["content"] == "once"
    assert said(ask())["tool_calls"][0]["function"] == CALL["function"]
    assert said(ask(HELLO, CALLING, RESULT))["content"] == "after the tool"
    assert said(ask(*later))["content"] == "earlier"
    assert ask({"role": "user", "content": "other"}).json()["error_code"] == 1000


@pytest.mark.parametrize("stream", [False, True])
def test_a_cut_answer_never_ends(owner, ask, stream):
    owner.script_model({"answer": "Half of", "cut": True})

    with pytest.raises(httpx.RemoteProtocolError):
        ask(stream=stream)


def test_what_a_provider_refuses_uses_no_line(owner, ask):
    owner.script_model({"answer": "Fine", "times": 1})

    refused = [
        ask(HELLO, CALLING),
        ask(HELLO, CALLING, HELLO, RESULT),
        ask(HELLO, RESULT),
        ask(HELLO, CALLING, RESULT, RESULT),
        ask(HELLO, {"role": "assistant"}),
        ask(tools=[]),
        ask(tools=tools("not a name")),
        ask(model="claude-sandbox", tools=tools("look")),
        ask(HELLO, CALLING, RESULT, model="claude-sandbox"),
    ]

    assert {(r.status_code, r.json()["error"]["type"]) for r in refused} == {
        (400, "invalid_request_error")
    }
    assert said(ask(model="claude-sandbox"))["content"] == "Fine"


@pytest.mark.parametrize("line", [{"when": "x"}, {"answer": "x", "pieces": ["x"]}])
def test_a_line_says_one_thing(owner, line):
    with pytest.raises(SandboxError):
        owner.script_model(line)


def test_the_demo_script_lists_services_then_owns_up(sandbox, ask):
    demo = {"key": sandbox.demo_key("outsider"), "tools": tools("nyxid_service_inventory")}

    calling = said(ask(**demo))
    result = RESULT | {"tool_call_id": calling["tool_calls"][0]["id"]}

    assert "not a model" in said(ask(HELLO, calling, result, **demo))["content"]
    assert "not a model" in said(ask(key=demo["key"]))["content"]
