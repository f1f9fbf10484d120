"""examples/agent_loop.py as a user runs it, against a scripted OpenAI-style server."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.stack import CHECKOUT
from tests.support.waiting import PATIENCE


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.path, self.headers["Authorization"], request))
        message = {"role": "assistant", **next(self.server.script)}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_example(site, model):
    def run(key):
        env = {
            "AEVATAR_URL": site,
            "AEVATAR_KEY": key,
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
            "OPENAI_API_KEY": "model-key",
            "OPENAI_MODEL": "scripted",
        }
        command = [sys.executable, CHECKOUT / "examples/agent_loop.py", "Open an issue"]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)

    return run


def calling(name, arguments):
    function = {"name": f"nyxid_{name}", "arguments": arguments}
    return {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}


def test_it_corrects_itself_waits_for_approval_and_writes_once(
    run_example, model, agent, person, tracker
):
    def last_result():
        return json.loads(model.heard[-1][2]["messages"][-1]["content"])

    def script():
        yield calling("search_operations", '{"query": ')
        assert last_result()["code"] == "invalid_arguments"
        yield calling("search_operations", '{"query": "create an issue"}')
        best = last_result()["operations"][0]
        arguments = {name: best[name] for name in ("user_service_id", "operation_id")}
        arguments["operation_arguments"] = {"body": {"title": "Fix it"}}
        yield calling("invoke_operation", json.dumps(arguments))
        person.decide(asked := last_result()).raise_for_status()
        yield calling("get_call", json.dumps({"call_id": asked["call_id"], "wait": 50}))
        yield {"content": f"It is {last_result()['effect']}."}

    person.add_rule("ask", methods=["POST"])
    model.script = script()

    finished = run_example(agent.credential)

    assert finished.stdout == "It is applied.\n", finished.stderr
    assert "Waiting for your approval: http://" in finished.stderr
    assert len(tracker.requests()) == 1
    path, authorization, request = model.heard[-1]
    assert (path, authorization) == ("/v1/chat/completions", "Bearer model-key")
    assert request["tools"] == agent.get("/api/tools/services?dialect=openai").json()["tools"]
    assert request["messages"][-1]["tool_call_id"] == "get_call"
    assert agent.credential not in json.dumps(model.heard)


def test_a_bad_key_stops_it_with_the_gateways_reason(run_example, model):
    finished = run_example("nyxid_ag_unknown")

    assert (finished.returncode, model.heard) == (1, [])
    assert "NYXID_UNAUTHORIZED" in finished.stderr
