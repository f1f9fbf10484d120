"""`nyxid_invoke_operation` carries several calls, each of which stands by itself."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from agent_tools import limits
from approvals.models import Approval
from connected_services import limits as call_limits
from connected_services.execution import executor
from connected_services.models import Agent, AuditEvent
from tests.support.client import outcome, refusal
from tests.support.contracts import refused_unsent
from tests.support.mcp import message

READ = {"method": "GET", "relative_path": "/issues"}


def issue(title):
    return {"method": "POST", "relative_path": "/issues", "body": {"title": str(title)}}


def send(agent, service, calls, key="k", **arguments):
    return agent.invoke(service, calls=list(calls), idempotency_key=key, **arguments)


def codes(response):
    return [each.get("code") or each["status"] for each in response.json()["results"]]


def titles(service):
    return Counter(json.loads(request["body"])["title"] for request in service.requests("POST"))


def test_twenty_writes_take_one_request_and_one_read_of_the_catalog(agent, sandbox, owner, tracker):
    calls = [
        {"operation_arguments": {"body": {"title": str(n)}}} for n in range(limits.BATCH_CALLS)
    ]

    response = send(agent, tracker, calls, operation_id=tracker.operation_id("create_issue"))

    batch = response.json()
    assert (response.status_code, batch["status"], batch["counts"]) == (
        200,
        "succeeded",
        {"succeeded": 20},
    )
    assert {outcome(each) for each in batch["results"]} == {("success", "applied")}
    assert titles(tracker) == Counter(map(str, range(20)))
    made = {str(record["id"]): record["title"] for record in tracker.records("issues")}
    assert [made[each["resource_id"]] for each in batch["results"]] == list(map(str, range(20)))
    ended = AuditEvent.objects.filter(owner=owner.id, event="ended")
    assert {str(event.call_id) for event in ended} == {each["call_id"] for each in batch["results"]}
    assert len(sandbox.nyxid_requests(owner, "/mcp/config")) == 1


@pytest.mark.past_limit("BATCH_CALLS")
@pytest.mark.parametrize("calls", [[], [READ] * (limits.BATCH_CALLS + 1), [READ, "text"]], ids=len)
def test_a_list_that_is_no_list_of_calls_sends_nothing(agent, tracker, calls):
    assert refused_unsent(send(agent, tracker, calls), tracker) == (400, "invalid_arguments")


def test_a_bad_call_hides_none_of_the_others(agent, person, owner, tracker):
    person.add_rule("deny", methods=["PATCH"])
    calls = [
        issue("a"),
        READ | {"relative_path": "/.."},
        issue("b") | {"method": "PATCH", "relative_path": "/issues/1"},
        {"calls": [issue("c")]},
        issue("d") | {"user_service_id": "another"},
        issue(""),
        READ,
    ]

    batch = send(agent, tracker, calls).json()

    assert [each["status"] for each in batch["results"]] == [
        "success",
        *["refused"] * 4,
        "error",
        "succeeded",
    ]
    assert batch["results"][2]["code"] == "POLICY_DENIED"
    assert (batch["status"], batch["counts"]) == (
        "partly_succeeded",
        {"succeeded": 2, "refused": 4, "failed": 1},
    )
    assert len(tracker.proxy_requests()) == 3
    assert AuditEvent.objects.filter(owner=owner.id, event="refused").count() == 4


def test_a_crash_in_one_call_is_reported_as_unknown(agent, tracker, monkeypatch):
    submit = executor.submit

    def crash_after_b(call, submission):
        accepted = submit(call, submission)
        if b'"b"' in submission.admission.SerializeToString():
            raise RuntimeError
        return accepted

    monkeypatch.setattr(executor, "submit", crash_after_b)
    first = send(agent, tracker, map(issue, "abc")).json()

    assert [each["status"] for each in first["results"]] == ["success", "unknown", "success"]
    assert codes(send(agent, tracker, map(issue, "abc"))) == ["success"] * 3
    assert titles(tracker) == Counter("abc")


def test_a_repeat_sends_no_write_again_however_it_is_arranged(agent, tracker):
    first = send(agent, tracker, [{"method": "POST"}, issue("a"), issue("b"), issue("a")]).json()

    second = send(agent, tracker, map(issue, "bac")).json()
    alone = agent.write(tracker, "a", idempotency_key="k").json()

    assert [each["replayed"] for each in first["results"][1:]] == [False, False, True]
    assert [each["replayed"] for each in second["results"]] == [True, True, False]
    assert alone["call_id"] == second["results"][1]["call_id"] == first["results"][1]["call_id"]
    assert titles(tracker) == Counter("abc")


@pytest.mark.parametrize("alone", [None, 0, 1])
def test_a_respelt_repeat_sends_no_write_again(agent, tracker, alone):
    delegated = {"method": "post", "relative_path": "/issues", "body": {"title": "A"}}
    typed = {"operation_id": tracker.operation_id("create_issue")}
    spellings = [
        delegated | {"service_slug": tracker.slug},
        typed | {"user_service_id": tracker.id, "operation_arguments": {"title": "A"}},
    ]

    for number, call in enumerate(spellings):
        arguments = call if number == alone else {"calls": [call]}
        answer = agent.tool("invoke_operation", arguments | {"idempotency_key": "k"}).json()
        (receipt,) = answer.get("results", [answer])
        assert (receipt["effect"], receipt["replayed"]) == ("applied", number == 1)

    assert len(tracker.requests("POST")) == 1


def test_a_call_that_came_alone_is_not_repeated_in_a_list(agent, tracker):
    agent.write(tracker, "a", idempotency_key="k")

    assert codes(send(agent, tracker, map(issue, "ab"))) == ["success"] * 2
    assert titles(tracker) == Counter("ab")


def test_repeats_at_the_same_moment_send_each_write_once(api, agent, tracker):
    clients = [api(agent.credential) for _ in range(4)]

    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda each: send(each, tracker, map(issue, "abcde")), clients))

    assert [codes(each) for each in responses] == [["success"] * 5] * 4
    assert titles(tracker) == Counter("abcde")


def test_a_write_needs_a_key_from_somewhere(agent, tracker):
    calls = [issue("a"), issue("b") | {"idempotency_key": "own"}, READ]
    arguments = {"user_service_id": tracker.id, "calls": calls}

    assert codes(agent.tool("invoke_operation", arguments)) == [
        "invalid_arguments",
        "success",
        "succeeded",
    ]
    keyed = agent.tool("invoke_operation", arguments, headers={"Idempotency-Key": "k"})

    assert codes(keyed) == ["success", "success", "succeeded"]
    assert titles(tracker) == Counter("ab")


def test_an_uncertain_write_is_not_called_a_failure_or_sent_again(agent, tracker):
    tracker.fault(respond={"status": 500, "json": {}})

    for key in ("k", "k"):
        assert send(agent, tracker, [issue("a")], key).json()["status"] == "uncertain"
    assert codes(send(agent, tracker, [issue("a")], "new")) == ["DUPLICATE_OF_UNRESOLVED_CALL"]
    assert len(tracker.requests()) == 1


def test_a_pause_stops_the_calls_that_are_not_admitted_yet(named, owner, tracker, monkeypatch):
    submit = executor.submit

    def pause_first(call, submission):
        Agent.objects.filter(owner=owner.id).update(paused_at=timezone.now())
        return submit(call, submission)

    monkeypatch.setattr(executor, "submit", pause_first)

    assert codes(send(named, tracker, map(issue, "ab"), wait=1)) == ["pending", "AGENT_PAUSED"]
    assert tracker.proxy_requests() == []


def test_each_call_is_charged_to_a_budget(agent, person, tracker):
    person.add_rule("deny", over={"calls": 2, "seconds": 3600})

    assert (
        codes(send(agent, tracker, map(issue, "abcd"))) == ["success"] * 2 + ["POLICY_DENIED"] * 2
    )
    assert titles(tracker) == Counter("ab")


def test_each_call_counts_against_the_rate(agent, tracker, settings, monkeypatch):
    settings.CALLER_RATE_LIMIT = 0.01
    monkeypatch.setattr(call_limits, "RATE_BURST", 350)

    assert (
        codes(send(agent, tracker, map(issue, "abcde")))
        == ["success"] * 3 + ["CALLER_RATE_LIMITED"] * 2
    )
    assert titles(tracker) == Counter("abc")


def test_approvals_are_grouped_and_decided_one_by_one(agent, person, sandbox, owner, tracker):
    person.add_rule("ask", methods=["POST"])

    send(agent, tracker, [issue("a")])
    response = send(agent, tracker, [READ, *map(issue, "abc")])

    batch = response.json()
    read, *asked = batch["results"]
    assert (response.status_code, batch["status"], read["status"]) == (
        202,
        "approval_required",
        "succeeded",
    )
    assert (batch["approval_url"], titles(tracker)) == (asked[0]["approval_url"], {})
    approvals = Approval.objects.filter(owner=owner.id)
    assert (
        len({each.group for each in approvals}),
        [each.leads_group for each in approvals].count(True),
    ) == (1, 1)
    assert len(sandbox.nyxid_requests(owner, "/mcp/config")) == 2

    for each, is_approved in zip(asked, (True, False, True), strict=True):
        person.decide(each, is_approved).raise_for_status()
    ended = agent.tool("get_call", {"call_ids": batch["open_call_ids"], "wait": 30})

    assert (codes(ended), titles(tracker)) == (["success", "denied", "success"], Counter("ac"))


def test_only_ones_own_calls_can_be_followed(agent, outsider, tracker):
    ids = [agent.write(tracker).json()["call_id"], "nonsense"]

    assert codes(outsider.tool("get_call", {"call_ids": ids})) == [
        "CALL_NOT_FOUND",
        "invalid_arguments",
    ]
    for arguments in ({}, {"call_id": ids[0], "call_ids": ids}):
        assert refusal(agent.tool("get_call", arguments)) == (400, "invalid_arguments")


def test_a_dry_run_sends_none(agent, tracker):
    batch = send(agent, tracker, [READ, issue("a")], key=None, dry_run=True).json()

    assert (batch["status"], [each["decision"] for each in batch["results"]]) == (
        "dry_run",
        ["allow"] * 2,
    )
    assert tracker.proxy_requests() == []


def test_a_catalog_that_fails_is_asked_once_and_stops_only_typed_calls(
    agent, sandbox, owner, tracker
):
    typed = {"operation_id": tracker.operation_id("list_issues")}
    sandbox.fault(owner, "/mcp/config", status=500, json={})

    assert codes(send(agent, tracker, [typed, typed, READ])) == [
        "operation_source_unavailable"
    ] * 2 + ["succeeded"]


@pytest.mark.past_limit("BATCH_RESULT_BYTES")
def test_results_that_do_not_fit_are_named_and_can_be_fetched(agent, echo):
    echo.fault("GET", respond={"text": "x" * 14_000}, times=None)
    reads = [READ | {"query": {"page": n}} for n in range(19)]

    response = send(agent, echo, [*reads, issue("a") | {"idempotency_key": "own"}], key=None)

    *shown, receipt = response.json()["results"]
    omitted = [each for each in shown if each["kind"] == "connected_service_omitted_result"]
    assert len(response.content) <= limits.BATCH_RESULT_BYTES
    assert (codes(response)[:-1], outcome(receipt)) == (["succeeded"] * 19, ("success", "applied"))
    assert omitted == shown[3:]
    assert {agent.call(each)["data"] for each in omitted} == {shown[0]["data"]}
    assert len(echo.requests()) == 20


def test_over_mcp_slow_calls_share_one_short_wait(agent, echo):
    echo.fault(delay_before=5, times=None)
    calls = [*(READ | {"query": {"page": n}} for n in range(3)), *map(issue, "abc")]
    arguments = {"user_service_id": echo.id, "calls": calls, "idempotency_key": "k"}

    started = time.monotonic()
    response = agent.post(
        "/mcp", json=message("tools/call", name="nyxid_invoke_operation", arguments=arguments)
    )

    assert time.monotonic() - started < 5
    result = response.json()["result"]
    batch = result["structuredContent"]
    assert (result["isError"], batch["status"], len(batch["open_call_ids"])) == (
        False,
        "pending",
        6,
    )
    ended = agent.tool("get_call", {"call_ids": batch["open_call_ids"], "wait": 60}).json()
    assert (ended["status"], len(echo.requests())) == ("succeeded", 6)
