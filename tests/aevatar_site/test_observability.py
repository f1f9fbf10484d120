"""Logs, traces and metrics, as an operator's tools would take them from a running server."""

import json
import secrets
from collections import Counter
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import studio
from tests.support.client import Api, outcome, refusal
from tests.support.collector import collecting
from tests.support.stack import Stack, free_port
from tests.support.waiting import wait_until

DECISIONS = "aevatar_nyxid_proxy_admission_decisions_total"
TAGS = ("invocation_surface", "proof_present", "risk", "would_approve", "would_block")


class Observed(Stack):
    def __init__(self, folder, sandbox, backend, collector):
        settings = {
            "AEVATAR_WEB_WORKERS": "2" if backend == "postgresql" else "1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        super().__init__(folder, sandbox.url, backend, env=settings)
        self.collector, self.metrics_port = collector, free_port()
        self.command += ["--metrics-port", str(self.metrics_port)]

    def lines(self, **facts):
        printed_since = self.logs().partition("Aevatar Connect is ready")[2]
        lines = [json.loads(line) for line in printed_since.splitlines() if line.startswith("{")]
        return [line for line in lines if facts.items() <= line.items()]

    def scrape(self):
        url = f"http://127.0.0.1:{self.metrics_port}/metrics"
        return httpx.get(url, trust_env=False).raise_for_status().text

    def samples(self, name, *labels):
        found = Counter()
        for family in text_string_to_metric_families(self.scrape()):
            for sample in (sample for sample in family.samples if sample.name == name):
                found[tuple(sample.labels[label] for label in labels)] += sample.value
        return found

    def decisions(self):
        return self.samples(DECISIONS, *(f"aevatar_nyxid_admission_{tag}" for tag in TAGS))


@pytest.fixture(scope="module")
def observed(backend, sandbox, tmp_path_factory):
    with (
        collecting() as collector,
        Observed(tmp_path_factory.mktemp("observed"), sandbox, backend, collector) as stack,
    ):
        yield stack


@pytest.fixture
def agent(observed, sandbox, owner, tracker):
    with Api(sandbox.key(owner, services=[tracker]), observed.url) as agent:
        yield agent


@pytest.fixture
def person(observed, sandbox, owner):
    with Api(sandbox.token(owner), observed.url) as person:
        yield person


def begin_trace(api):
    trace_id = secrets.token_hex(16)
    api.headers["traceparent"] = f"00-{trace_id}-{'1' * 16}-01"
    return trace_id


def test_a_write_is_one_trace_from_the_request_through_the_worker_to_the_proxy(
    observed, agent, tracker
):
    agent.get("/api/me")
    trace_id = begin_trace(agent)

    receipt = agent.write(tracker).json()

    def arrived():
        spans = {span.name: span for span in observed.collector.spans(trace_id)}
        return {
            "advance_call",
            "POST /api/tools/<str:set_name>/<str:name>",
        } <= spans.keys() and spans

    spans = wait_until(arrived)
    request, task = spans["POST /api/tools/<str:set_name>/<str:name>"], spans["advance_call"]
    assert request.parent_span_id.hex() == "1" * 16
    assert spans["GET inventory"].parent_span_id == task.parent_span_id == request.span_id
    assert spans["POST proxy"].parent_span_id == task.span_id
    facts = {each.key: each.value.string_value for each in task.attributes}
    assert facts["aevatar.call_id"] == receipt["call_id"]
    (arrival,) = tracker.proxy_requests()
    assert trace_id not in json.dumps(arrival)


def test_a_request_and_its_task_are_logged_under_the_id_that_the_caller_gets(
    observed, agent, tracker
):
    response = agent.write(tracker)
    request_id = response.headers["X-Request-ID"]

    (task,) = wait_until(
        lambda: observed.lines(
            request_id=request_id, call_status="success", message="advance_call success"
        )
    )
    (request,) = observed.lines(request_id=request_id, **{"http.response.status_code": 200})
    assert request["call_id"] == task["call_id"] == response.json()["call_id"]
    assert request["trace_id"] == task["trace_id"]
    assert agent.get("/api/me").headers["X-Request-ID"] != request_id


def test_only_a_request_id_that_cannot_be_content_is_kept(agent):
    def given_back(request_id):
        return agent.get("/api/me", headers={"X-Request-ID": request_id}).headers["X-Request-ID"]

    assert given_back(mine := str(uuid4())) == mine
    assert given_back(agent.credential) != agent.credential


def test_each_kind_of_admission_decision_is_counted(observed, agent, person, tracker):
    person.add_rule("deny", path_pattern="/secrets")
    member = studio.Studio(person).bind(
        studio.workflow(studio.call("read", studio.request(tracker)))
    )
    before = observed.decisions()

    agent.read(tracker)
    agent.typed(tracker, "list_issues")
    agent.read(tracker, dry_run=True)
    assert refusal(agent.read(tracker, "/secrets")) == (403, "POLICY_DENIED")
    agent.invoke(tracker, method="DELETE", relative_path="/issues/1")
    member.run()
    studio.ok(member.revoke("triage/read"))
    assert member.invoke().is_client_error

    assert observed.decisions() - before == {
        ("human_session", "false", "read_only", "false", "false"): 1,
        ("human_session", "true", "read_only", "false", "false"): 1,
        ("human_session", "false", "read_only", "false", "true"): 1,
        ("human_session", "false", "destructive", "true", "false"): 1,
        ("workflow_tool_call", "true", "read_only", "false", "false"): 1,
        ("workflow_tool_call", "false", "unspecified", "false", "true"): 1,
    }


def test_metrics_follow_a_write_that_waits_for_a_person(observed, agent, person, tracker):
    def counts():
        return (
            observed.samples("aevatar_calls_unresolved", "status")["approval_required",],
            observed.samples("aevatar_approval_wait_seconds_count", "status")["approved",],
            observed.samples("aevatar_call_outcomes_total", "risk", "status")["write", "success"],
        )

    person.add_rule("ask")
    waiting, approved, applied = counts()

    receipt = agent.write(tracker).json()
    assert counts() == (waiting + 1, approved, applied)

    person.decide(receipt)
    wait_until(lambda: counts() == (waiting, approved + 1, applied + 1))
    assert observed.samples("aevatar_schedulers") == {(): 1}
    assert observed.samples("aevatar_workers") == observed.samples("aevatar_database_up") == {(): 1}


def test_nothing_that_a_caller_or_a_provider_said_is_in_any_of_them(
    observed, sandbox, owner, agent, tracker
):
    said = f"private{secrets.token_hex(8)}"
    trace_id = begin_trace(agent)
    agent.headers.update({"tracestate": f"a={said}", "baggage": f"a={said}", "User-Agent": said})

    assert outcome(agent.write(tracker, said, idempotency_key=said)) == ("success", "applied")
    agent.read(tracker, f"/{said}", query={said: said})
    tracker.fault(respond={"status": 500, "json": {"message": said}})
    agent.read(tracker)
    agent.tool(said, {said: said})
    agent.tool("invoke_operation", {said: said})
    agent.request(said.upper(), f"/{said}?{said}")
    agent.get("/api/me", headers={"Host": said})
    sandbox.fault(owner, "/api/v1/keys", status=500, text=said)
    assert agent.read(tracker).status_code == 502

    requests = 8
    wait_until(
        lambda: (
            sum(s.kind == s.SPAN_KIND_SERVER for s in observed.collector.spans(trace_id))
            == requests
        )
    )
    wait_until(lambda: observed.lines(trace_id=trace_id, message="advance_call success"))
    told = observed.logs() + observed.scrape() + repr(observed.collector.batches)
    for private in (said, agent.credential, owner.id, tracker.id, tracker.slug):
        assert private.lower() not in told.lower()


def test_every_metric_is_in_the_manual(observed, agent, tracker):
    agent.write(tracker)
    agent.tool("unknown")
    manual = (Path(__file__).parents[2] / "docs/operators/observability.md").read_text()

    names = [family.name for family in text_string_to_metric_families(observed.scrape())]

    assert DECISIONS.removesuffix("_total") in names
    assert [name for name in names if f"`{name}" not in manual] == []
