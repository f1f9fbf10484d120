"""examples/agent_loop.py as a user runs it, against a scripted OpenAI-style server."""

import json
import subprocess
import sys

import pytest

from tests.support.scripted_model import calling
from tests.support.stack import CHECKOUT
from tests.support.waiting import PATIENCE


@pytest.fixture
def run_example(site, model):
    def run(key):
        env = model.environment(site, key)
        command = [sys.executable, CHECKOUT / "examples/agent_loop.py", "Open an issue"]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)

    return run


def test_it_corrects_itself_waits_for_approval_and_writes_once(
    run_example, model, agent, person, tracker
):
    def script():
        yield calling("search_operations", '{"query": ')
        assert model.last_result()["code"] == "invalid_arguments"
        yield calling("search_operations", '{"query": "create an issue"}')
        best = model.last_result()["operations"][0]
        arguments = {name: best[name] for name in ("user_service_id", "operation_id")}
        arguments["operation_arguments"] = {"body": {"title": "Fix it"}}
        yield calling("invoke_operation", json.dumps(arguments))
        person.decide(asked := model.last_result()).raise_for_status()
        yield calling("get_call", json.dumps({"call_id": asked["call_id"], "wait": 50}))
        yield {"content": f"It is {model.last_result()['effect']}."}

    person.add_rule("ask", methods=["POST"])
    model.script = script()

    finished = run_example(agent.credential)

    assert finished.stdout == "It is applied.\n", finished.stderr
    assert "Waiting for your approval: http://" in finished.stderr
    assert len(tracker.requests()) == 1
    path, authorization, request = model.heard[-1]
    assert (path, authorization) == ("/v1/chat/completions", "Bearer model-key")
    assert request["tools"] == agent.get("/api/tools/services?dialect=openai").json()["tools"]
    assert request["messages"][-1]["tool_call_id"] == "call-3"
    assert agent.credential not in json.dumps(model.heard)


def test_a_bad_key_stops_it_with_the_gateways_reason(run_example, model):
    finished = run_example("nyxid_ag_unknown")

    assert (finished.returncode, model.heard) == (1, [])
    assert "NYXID_UNAUTHORIZED" in finished.stderr
