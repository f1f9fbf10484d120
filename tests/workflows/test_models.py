"""llm_call, through the sandbox's gateway and at a site's own address."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import providers
from tests.support.studio import ending, ok, step, workflow
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("worker")

ROUTE = "/llm/gateway/v1/chat/completions"
ASK = workflow({"id": "ask"})


@pytest.fixture(autouse=True)
def model(settings):
    settings.LLM_MODEL = "gpt-site"


def test_a_role_shapes_the_request_and_a_key_is_not_forwardable(api, sandbox, owner, studio):
    role = {"id": "clerk", "system_prompt": "Be brief.", "model": "claude-x", "temperature": 0.5}
    ask = step("ask", "llm_call", {"role": "clerk"}, prompt_prefix="Sum up:")
    member = studio.bind(workflow(ask, {"id": "again"}, roles=[role | {"max_tokens": 9}]))
    owner.script_model({"when": "Sum up", "answer": "Short"}, {"answer": "Shorter"})

    assert member.seen_by(api(sandbox.key(owner))).run("Long")["finalOutput"] == "Shorter"

    first, second = owner.model_requests()
    assert first["credential_header"] == "x-api-key"
    assert first["body"] == {
        "model": "claude-x",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Sum up:\n\nLong"},
        ],
        "temperature": 0.5,
        "max_tokens": 9,
    }
    assert second["body"] == {
        "model": "gpt-site",
        "messages": [{"role": "user", "content": "Short"}],
    }


def test_models_are_asked_side_by_side_and_a_race_takes_the_quickest(studio, owner):
    roles = [{"id": name, "system_prompt": f"You are {name}"} for name in ("slow", "quick")]
    owner.script_model({"when": "slow", "answer": "Late", "delay": 30}, {"answer": "Early"})

    detail = studio.bind(workflow(step("ask", "race", workers="slow,quick"), roles=roles)).run()

    assert (detail["finalOutput"], detail["steps"][1]["status"]) == ("Early", "cancelled")


def test_the_defaults_of_foreach_and_map_reduce_ask_the_model(studio, owner):
    owner.script_model({"when": "---", "answer": "all"}, {"answer": "one"})

    assert studio.bind(workflow(step("it", "map_reduce"))).run('["a", "b"]')["finalOutput"] == "all"
    assert len(owner.model_requests()) == 3
    detail = studio.bind(workflow(step("it", "foreach"))).run("a")
    assert [each["stepId"] for each in detail["steps"]][-1] == "it_item_0_sub_2"


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (None, "LLM_REQUEST_REFUSED", "not connected"),
        (
            {"choices": [{"finish_reason": "tool_calls"}]},
            "LLM_ANSWER_EMPTY",
            "tool_calls",
        ),
        ({"hello": 1}, "LLM_ANSWER_INVALID", "not a whole OpenAI chat completion"),
    ],
)
def test_a_failure_names_its_cause(studio, sandbox, owner, answer, code, words):
    if answer:
        sandbox.fault(owner, ROUTE, json=answer)

    detail = studio.bind(ASK).run()

    assert (ending(detail), len(owner.model_requests())) == (("failed", code), 1)
    assert words in detail["finalError"]


def test_without_a_model_the_setting_is_named_and_nothing_is_sent(studio, owner, settings):
    settings.LLM_MODEL = ""

    assert "AEVATAR_LLM_MODEL" in studio.bind(ASK).run()["finalError"]
    assert owner.model_requests() == []


def test_an_outage_is_waited_out(studio, sandbox, owner, sweeping):
    owner.script_model({"answer": "Back"})
    sandbox.fault(owner, ROUTE, status=503, json={})

    assert studio.bind(ASK).run()["finalOutput"] == "Back"


def test_a_refused_token_parks_the_run_and_a_resume_asks_only_once(api, sandbox, owner, studio):
    owner.script_model({"answer": "Done", "delay": 0.3})
    member, stale = studio.bind(ASK), sandbox.token(owner)
    sandbox.revoke(stale)
    run = member.seen_by(api(stale)).start().seen_by(member.api)
    run.until("authorization_required")

    ok(run.resume())
    wait_until(owner.model_requests)
    run.seen_by(api(sandbox.token(owner))).resume()

    assert (run.until()["finalOutput"], len(owner.model_requests())) == ("Done", 1)


def test_timeout_ms_cuts_a_slow_model_short(studio, owner):
    owner.script_model({"answer": "Late", "delay": 30})

    detail = studio.bind(workflow({"id": "ask", "timeout_ms": 200})).run()

    assert ending(detail) == ("failed", "WORKFLOW_STEP_TIMEOUT")


class Rejecting(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen = (self.path, str(self.headers))
        self.send_response(401)
        self.end_headers()
        self.wfile.write(b'{"error": {"message": "Wrong key: site-se***"}}')

    def log_message(self, *args):
        pass


def test_another_address_gets_the_sites_key_and_no_nyxid_credential(studio, person, settings):
    with HTTPServer(("127.0.0.1", 0), Rejecting) as server:
        threading.Thread(target=server.handle_request).start()
        settings.LLM_URL = f"http://127.0.0.1:{server.server_port}/v1"
        settings.LLM_API_KEY = "site-secret"

        detail = studio.bind(ASK).run()

    path, headers = server.seen
    assert path == "/v1/chat/completions"
    assert ("Bearer site-secret" in headers, person.credential in headers) == (True, False)
    assert ending(detail) == ("failed", "LLM_KEY_REJECTED")
    assert "site-se" not in detail["finalError"]


@pytest.mark.parametrize("kind", providers.EVERY)
def test_each_provider_takes_a_token_limit_and_gives_no_reasoning(studio, provider, kind):
    provider(kind).answer = "Bug"
    ask = step("ask", "llm_call", {"role": "clerk"}, choices=["bug", "feature"])

    detail = studio.bind(workflow(ask, roles=[{"id": "clerk", "max_tokens": 99}])).run("It broke")

    assert detail["finalOutput"] == "bug", detail["finalError"]


def test_a_temperature_that_is_refused_is_named(studio, provider):
    provider(providers.OpenAI)
    ask = step("ask", "llm_call", {"role": "clerk"})

    detail = studio.bind(workflow(ask, roles=[{"id": "clerk", "temperature": 0}])).run()

    assert "Leave out the role's `temperature`" in detail["finalError"]


def test_a_step_waits_as_long_as_asked_and_outlasts_a_dropped_answer(studio, provider, sweeping):
    model = provider(providers.OpenAI)
    model.faults = [providers.Refused(429, {}, {"Retry-After": "3"}), "drop"]

    assert studio.bind(ASK).run()["finalOutput"] == providers.ANSWER

    first, second, _ = model.requests
    assert second["at"] - first["at"] >= 3


def test_a_models_refusal_is_not_a_steps_output(sandbox, owner, studio):
    declined = {"choices": [{"message": {"content": None, "refusal": "I cannot."}}]}
    sandbox.fault(owner, ROUTE, json=declined)

    assert ending(studio.bind(ASK).run()) == ("failed", "LLM_ANSWER_EMPTY")


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_an_answer_that_was_cut_off_fails_the_step(sandbox, owner, studio, reason):
    cut = {"choices": [{"message": {"content": "The claim is"}, "finish_reason": reason}]}
    sandbox.fault(owner, ROUTE, json=cut)

    assert ending(studio.bind(ASK).run("Judge it")) == ("failed", "LLM_ANSWER_CUT_OFF")
