"""What no well-behaved client would show: bad messages, other methods, origins and limits."""

import json
from base64 import b64encode

import pytest
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import environment
from agent_tools import registry
from agent_tools.limits import BATCH_MESSAGES
from connected_services import limits
from foundation.limits import ARGUMENT_DEPTH
from tests.support.mcp import error, message

PING = message("ping")
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
INVENTORY = "nyxid_service_inventory"
VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
HEADERS = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": INVENTORY}


def write(service, body):
    arguments = {"user_service_id": service.id, "method": "POST", "relative_path": "/issues"}
    return message(
        "tools/call", name="nyxid_invoke_operation", arguments=arguments | {"body": body}
    )


def test_each_spelling_of_the_default_answers_with_no_handshake_or_session(agent):
    responses = [
        agent.post(path, json=message("tools/list"))
        for path in ("/mcp", "/mcp/", "/mcp/services", "/mcp/services/")
    ]

    assert len({response.raise_for_status().content for response in responses}) == 1
    assert not {"mcp-session-id", "set-cookie"} & responses[0].headers.keys()
    assert error(agent.post("/mcp/other", json=PING)) == (404, -32600)


def test_an_unknown_revision_is_answered_with_those_that_are_known(agent):
    offered = agent.post("/mcp", json=message("initialize", protocolVersion="2031-01-01"))
    declared = agent.post("/mcp", json=PING, headers={"MCP-Protocol-Version": "2031-01-01"})

    assert offered.json()["result"]["protocolVersion"] == "2025-11-25"
    assert error(declared) == (400, -32022)
    assert "2026-07-28" in declared.json()["error"]["data"]["supported"]


def test_notifications_and_responses_are_accepted_without_an_answer(agent):
    for sent in (INITIALIZED, {"jsonrpc": "2.0", "id": 1, "result": {}}, [INITIALIZED]):
        response = agent.post("/mcp", json=sent)
        assert (response.status_code, response.content) == (202, b"")


def test_there_is_no_stream_and_no_session_to_end(agent):
    for response in (agent.get("/mcp"), agent.delete("/mcp")):
        assert (response.status_code, response.headers["Allow"]) == (405, "POST, OPTIONS")


def test_a_bad_message_gets_its_json_rpc_error(agent):
    for content in (b"", b"{", b"\xff\xfe\xfd", b'{"id": NaN}', b"[" * 100_000):
        assert error(agent.post("/mcp", content=content)) == (400, -32700), content[:10]
    for sent, expected in [
        ("ping", (400, -32600)),
        ([], (400, -32600)),
        (PING | {"jsonrpc": "1.0"}, (400, -32600)),
        (PING | {"id": None}, (400, -32600)),
        (PING | {"id": True}, (400, -32600)),
        (PING | {"method": ["ping"]}, (400, -32600)),
        (PING | {"params": [1]}, (400, -32602)),
        (message("ping", _meta=1), (400, -32602)),
        (message("prompts/list"), (200, -32601)),
        (message("initialize"), (200, -32602)),
        (message("tools/call", name=7), (200, -32602)),
        (message("tools/call", name="x", _meta={"aevatar/idempotency_key": 7}), (200, -32602)),
        (message("tools/list", cursor="2"), (200, -32602)),
        (message("resources/read", uri="other://1"), (200, -32602)),
        (message("resources/read", uri="aevatar://calls/1"), (200, -32602)),
    ]:
        assert error(agent.post("/mcp", json=sent)) == expected, sent
    assert agent.post("/mcp", json=PING | {"id": 0}).json()["id"] == 0
    assert agent.post("/mcp", json=message("absent") | {"id": "a"}).json()["id"] == "a"


def test_a_write_without_an_id_is_not_run(agent, tracker):
    sent = write(tracker, {"title": "Unheard"})
    del sent["id"]

    assert error(agent.post("/mcp", json=sent)) == (400, -32600)
    assert tracker.proxy_requests() == []


def test_a_self_describing_request_must_agree_with_its_headers(agent):
    def send(headers, method="tools/call", meta=META):
        sent = message(method, name=INVENTORY, _meta=meta)
        return agent.post("/mcp", json=sent, headers=headers)

    encoded = f"=?base64?{b64encode(INVENTORY.encode()).decode()}?="
    assert send(HEADERS | {"Mcp-Name": encoded}).json()["result"]["resultType"] == "complete"
    for name in HEADERS:
        assert error(send(HEADERS | {name: "other"})) == (400, -32020)
        assert error(send({k: v for k, v in HEADERS.items() if k != name})) == (400, -32020)
    assert error(send(HEADERS, meta={VERSION: "2026-07-28"})) == (400, -32602)
    assert error(send(HEADERS | {"Mcp-Method": "ping"}, "ping")) == (404, -32601)


@pytest.mark.past_limit("BATCH_MESSAGES")
def test_only_the_revision_that_has_batches_takes_them(agent):
    batch = [PING, INITIALIZED, message("absent") | {"id": 2}]

    pong, failed = agent.post("/mcp", json=batch).json()

    assert (pong["result"], failed["id"], failed["error"]["code"]) == ({}, 2, -32601)
    later = {"MCP-Protocol-Version": "2025-06-18"}
    assert error(agent.post("/mcp", json=batch, headers=later)) == (400, -32600)
    assert len(agent.post("/mcp", json=[PING] * BATCH_MESSAGES).json()) == BATCH_MESSAGES
    assert error(agent.post("/mcp", json=[PING] * (BATCH_MESSAGES + 1))) == (400, -32600)


def test_arguments_have_the_limits_that_they_have_over_rest(agent, echo):
    def result(body):
        response = agent.post("/mcp", content=json.dumps(write(echo, body)))
        return response.json()["result"]["structuredContent"]

    deepest = json.loads("[" * (ARGUMENT_DEPTH - 1) + "]" * (ARGUMENT_DEPTH - 1))

    assert "nested deeper" in result([deepest])["message"]
    assert "not valid Unicode" in result("\ud800")["message"]
    too_large = agent.post("/mcp", json=write(echo, "x" * limits.ARGUMENT_BYTES))
    assert error(too_large) == (413, -32600)
    assert too_large.json()["error"]["data"]["code"] == "REQUEST_TOO_LARGE"
    assert echo.proxy_requests() == []
    assert result(deepest)["status"] == "success"


def test_rests_headers_key_a_write_and_shorten_the_wait(agent, tracker):
    tracker.fault(delay_before=0.3)
    headers = {"Idempotency-Key": "once", "Prefer": "wait=0"}

    result = agent.post("/mcp", json=write(tracker, {"title": "A"}), headers=headers).json()[
        "result"
    ]

    receipt = result["structuredContent"]
    assert (result["isError"], receipt["status"] in ("pending", "running")) == (False, True)
    again = agent.write(tracker, "A", idempotency_key="once").json()
    assert (again["call_id"], len(tracker.requests())) == (receipt["call_id"], 1)


def test_a_set_for_people_refuses_an_agent(agent, monkeypatch):
    tools = registry.get_tool_set("services").tools
    monkeypatch.setitem(registry.TOOL_SETS, "own", registry.ToolSet("own", tools, people_only=True))

    listed = agent.post("/mcp/own", json=message("tools/list")).json()
    called = agent.post("/mcp/own", json=message("tools/call", name=INVENTORY)).json()

    assert listed["error"]["data"]["code"] == "PERSON_REQUIRED"
    assert called["result"]["structuredContent"] == listed["error"]["data"]


def test_a_crash_is_an_internal_error_that_shows_nothing_of_it(agent, monkeypatch, caplog):
    tool = registry.Tool("crash", "", {}, False, lambda context, arguments: arguments["private"])
    monkeypatch.setitem(registry.TOOL_SETS, "broken", registry.ToolSet("broken", (tool,)))

    response = agent.post("/mcp/broken", json=message("tools/call", name="crash"))

    assert error(response) == (500, -32603)
    assert "may have been accepted" in response.text
    assert "private" not in response.text
    assert "KeyError" in caplog.text


def test_a_page_at_another_origin_is_refused_before_anything_runs(agent, tracker, settings):
    settings.MCP_ALLOWED_ORIGINS = {"https://host.example"}
    # The last is the request's own Host.
    for origin in ("https://host.example.test", "http://host.example", "null", "http://127.0.0.1"):
        headers = {"Origin": origin}
        response = agent.post("/mcp", json=write(tracker, {"title": "A"}), headers=headers)
        assert error(response) == (403, -32600)
        assert "Access-Control-Allow-Origin" not in response.headers
        assert agent.options("/mcp", headers=headers).status_code == 403
    assert tracker.proxy_requests() == []


def test_a_host_that_is_not_allowed_is_refused(agent, tracker):
    response = agent.post("/mcp", json=write(tracker, {"title": "A"}), headers={"Host": "a.test"})

    assert (response.status_code, tracker.proxy_requests()) == (400, [])


def test_a_page_at_an_allowed_origin_may_read_answers_and_challenges(api, agent, settings):
    settings.MCP_ALLOWED_ORIGINS = {"https://host.example"}
    for origin in ("https://host.example", settings.PUBLIC_URL):
        headers = {"Origin": origin}
        preflight = api().options("/mcp", headers=headers)
        challenged = api().post("/mcp", json=PING, headers=headers)
        answered = agent.post("/mcp", json=PING, headers=headers)

        assert [
            (response.status_code, response.headers["Access-Control-Allow-Origin"])
            for response in (preflight, challenged, answered)
        ] == [(204, origin), (401, origin), (200, origin)]
        allowed = preflight.headers["Access-Control-Allow-Headers"].split(", ")
        assert {"Authorization", *HEADERS} <= set(allowed)
        exposed = challenged.headers["Access-Control-Expose-Headers"]
        assert exposed == "WWW-Authenticate, Retry-After, X-Request-ID, Mcp-Session-Id"


def test_origins_are_read_as_a_browser_writes_them(monkeypatch):
    monkeypatch.setenv("ORIGINS", "HTTPS://Host.Example:443/, http://a:8080,chrome-extension://b,")
    expected = {"https://host.example", "http://a:8080", "chrome-extension://b"}
    assert environment.origins("ORIGINS") == expected

    for malformed in ("*", "host.example", "https://*.example", "https://host.example/app"):
        monkeypatch.setenv("ORIGINS", malformed)
        with pytest.raises(ImproperlyConfigured, match="ORIGINS"):
            environment.origins("ORIGINS")
