"""A host that takes URLs brings the person to the approval's page. Its answer decides nothing."""

import json
import threading
import time

import anyio
import pytest
from mcp import MCPError
from mcp_types import (
    INTERNAL_ERROR,
    ElicitationCapability,
    ElicitResult,
    ErrorData,
    FormElicitationCapability,
)

from agent_tools import limits
from approvals.models import Approval, Rule
from connected_services.models import Call
from tests.support.client import outcome, replay_of
from tests.support.mcp import error, message
from tests.support.waiting import wait_until

INVOKE = "nyxid_invoke_operation"
ROUNDS, STREAM = "2026-07-28", "2025-11-25"
APPLIED, WAITING = ("success", "applied"), ("approval_required", "not_started")
both_revisions = pytest.mark.parametrize("revision", [ROUNDS, STREAM])


class Dialog:
    """What a host shows. `meanwhile` is what the person does with the URL."""

    def __init__(self, action="accept", meanwhile=None):
        self.action, self.meanwhile, self.shown = action, meanwhile, []

    async def __call__(self, context, params):
        self.shown.append(params)
        if self.meanwhile:
            await anyio.to_thread.run_sync(self.meanwhile, params.url)
        return ElicitResult(action=self.action) if isinstance(self.action, str) else self.action


@pytest.fixture(autouse=True)
def _everything_asks(person):
    person.add_rule("ask")


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(limits, "ELICITATION_ROUND_WAIT", 0.05)
    monkeypatch.setattr(limits, "ELICITATION_STREAM_WAIT", 0.5)


@pytest.fixture
def write(tracker):
    return {
        "user_service_id": tracker.id,
        "method": "POST",
        "relative_path": "/issues",
        "body": {"title": "Fix it"},
    }


def deciding(person, approved=True, after=0):
    def decide(url):
        approval = Approval.objects.get(pk=url.rstrip("/").split("/")[-2])
        threading.Timer(
            after, person.decide, [{"approval_request_id": approval.pk}, approved]
        ).start()

    return decide


def calls_of(owner):
    return Call.objects.filter(owner=owner.id).count()


@both_revisions
def test_the_tool_returns_the_receipt_once_the_person_approves_on_the_page(
    connect, browse, named, owner, tracker, write, revision
):
    page, dialog, results = browse(owner), Dialog(), []
    host = connect(named, revision=revision, elicitation_callback=dialog)
    calling = threading.Thread(target=lambda: results.append(host.call(INVOKE, write)))

    calling.start()
    (shown,) = wait_until(lambda: dialog.shown)
    page.goto(shown.url)
    assert (shown.mode, results, tracker.requests()) == ("url", [], [])
    page.get_by_role("button", name="Approve", exact=True).click()
    calling.join()

    ((is_error, receipt),) = results
    assert (is_error, outcome(receipt), receipt["approval_url"]) == (False, APPLIED, shown.url)
    assert (len(dialog.shown), calls_of(owner), len(tracker.requests())) == (1, 1, 1)


@both_revisions
def test_a_denial_is_the_tools_error(connect, agent, person, tracker, write, revision):
    dialog = Dialog(meanwhile=deciding(person, approved=False))

    is_error, receipt = connect(agent, revision=revision, elicitation_callback=dialog).call(
        INVOKE, write
    )

    assert (is_error, receipt["error_code"], tracker.requests()) == (True, "APPROVAL_DENIED", [])


@both_revisions
def test_an_approved_read_returns_its_data(connect, agent, person, tracker, revision):
    host = connect(
        agent, revision=revision, elicitation_callback=Dialog(meanwhile=deciding(person))
    )

    _, read = host.call(
        INVOKE, {"user_service_id": tracker.id, "method": "GET", "relative_path": "/issues"}
    )

    assert (read["status"], read["data"] is None, len(tracker.requests())) == (
        "succeeded",
        False,
        1,
    )


@both_revisions
def test_an_operations_tool_waits_too(connect, agent, person, owner, tracker, revision):
    path = f"/mcp/operations?service={tracker.slug}&query=create_issue"
    host = connect(agent, path, revision, elicitation_callback=Dialog(meanwhile=deciding(person)))
    (tool,) = host.list_tools().tools

    _, receipt = host.call(tool.name, {"body": {"title": "Fix it"}})

    assert (outcome(receipt), calls_of(owner), len(tracker.requests())) == (APPLIED, 1, 1)


def test_no_round_outlasts_a_host_that_gives_up_after_five_seconds(connect, agent, person, write):
    dialog = Dialog(meanwhile=deciding(person, after=5.5))
    host = connect(agent, elicitation_callback=dialog, read_timeout_seconds=5)

    assert (outcome(host.call(INVOKE, write)[1]), len(dialog.shown)) == (APPLIED, 1)


@pytest.mark.past_limit("ELICITATION_ROUNDS", "ELICITATION_ROUND_WAIT", "ELICITATION_STREAM_WAIT")
@both_revisions
@pytest.mark.usefixtures("short_waits")
def test_accepting_approves_nothing_and_the_call_outlives_the_wait(
    connect, agent, person, owner, tracker, write, revision
):
    dialog = Dialog(ElicitResult(action="accept", content={"approved": True}))
    host = connect(agent, revision=revision, elicitation_callback=dialog)

    is_error, asked = host.call(INVOKE, write)
    assert (is_error, outcome(asked), tracker.requests()) == (False, WAITING, [])
    assert host.call("nyxid_get_call", {"call_id": asked["call_id"]}) == (False, asked)

    person.decide(asked).raise_for_status()
    assert outcome(agent.until(asked)) == APPLIED
    assert (len(dialog.shown), calls_of(owner), len(tracker.requests())) == (1, 1, 1)


@pytest.mark.parametrize(
    ("revision", "action"),
    [
        *((revision, action) for revision in (ROUNDS, STREAM) for action in ("decline", "cancel")),
        (STREAM, ErrorData(code=INTERNAL_ERROR, message="No browser")),
    ],
)
def test_any_other_answer_ends_the_wait_and_leaves_the_approval_open(
    connect, agent, person, owner, tracker, write, revision, action
):
    dialog, keyed = Dialog(action), write | {"idempotency_key": "once"}
    host = connect(agent, revision=revision, elicitation_callback=dialog)

    started = time.monotonic()
    is_error, asked = host.call(INVOKE, keyed)

    assert time.monotonic() - started < limits.ELICITATION_STREAM_WAIT / 2
    assert (is_error, outcome(asked), tracker.requests()) == (False, WAITING, [])
    assert host.call(INVOKE, keyed) == (False, replay_of(asked))
    assert (len(dialog.shown), calls_of(owner)) == (1, 1)
    person.decide(asked).raise_for_status()
    assert (outcome(agent.until(asked)), len(tracker.requests())) == (APPLIED, 1)


@both_revisions
def test_a_replay_waits_for_the_first_call(connect, agent, person, tracker, write, revision):
    keyed = write | {"idempotency_key": "once"}
    first = agent.tool("invoke_operation", keyed).json()
    host = connect(
        agent, revision=revision, elicitation_callback=Dialog(meanwhile=deciding(person))
    )

    assert host.call(INVOKE, keyed) == (False, replay_of(agent.until(first)))
    assert len(tracker.requests()) == 1


@both_revisions
def test_nyxids_own_approval_ends_the_wait(connect, agent, person, tracker, write, revision):
    tracker.fault(nyxid_error=7000)
    dialog, keyed = Dialog(meanwhile=deciding(person)), write | {"idempotency_key": "once"}
    host = connect(agent, revision=revision, elicitation_callback=dialog)

    codes = [host.call(INVOKE, keyed)[1]["error_code"] for _ in range(2)]

    assert (codes, len(dialog.shown)) == (["NYXID_APPROVAL_REQUIRED"] * 2, 1)


@pytest.mark.parametrize(
    ("revision", "modes"),
    [
        (ROUNDS, ElicitationCapability()),
        (ROUNDS, ElicitationCapability(form=FormElicitationCapability())),
        (STREAM, ElicitationCapability()),
        (STREAM, ElicitationCapability(form=FormElicitationCapability())),
        ("2025-06-18", None),
    ],
)
def test_a_host_that_takes_no_urls_gets_the_link_at_once(connect, agent, write, revision, modes):
    dialog = Dialog()
    host = connect(
        agent, revision=revision, elicitation_callback=dialog, elicitation_capabilities=modes
    )

    _, asked = host.call(INVOKE, write)

    assert (outcome(asked), bool(asked["approval_url"]), dialog.shown) == (WAITING, True, [])


@both_revisions
def test_a_person_is_not_sent_to_a_page_where_only_others_can_approve(
    connect, agent, person, visit, sandbox, write, revision
):
    visit(colleague := sandbox.user("Colleague"))
    for rule in Rule.objects.filter(holder=person.get("/api/me").json()["subject"]):
        person.delete(f"/api/policy-rules/{rule.pk}").raise_for_status()
    person.add_rule("ask", approvers=[colleague.id])
    dialog = Dialog()

    _, asked = connect(agent, revision=revision, elicitation_callback=dialog).call(INVOKE, write)

    assert (outcome(asked), dialog.shown) == (WAITING, [])


def test_a_state_answers_only_its_own_caller_and_request(connect, agent, person, owner, write):
    host = connect(agent, elicitation_callback=Dialog())
    first = host._portal.call(
        lambda: host.client.session.call_tool(INVOKE, write, allow_input_required=True)
    )
    state, accepted = first.request_state, {"approval": ElicitResult(action="accept")}

    for asker, name, arguments, sent in [
        (connect(person), INVOKE, write, state),
        (host, INVOKE, write | {"body": {"title": "Other"}}, state),
        (host, "nyxid_search_operations", write, state),
        (host, INVOKE, write, state[1:]),
        (host, INVOKE, write, ""),
        (host, INVOKE, write, None),
    ]:
        with pytest.raises(MCPError, match="requestState"):
            asker.call_tool(name, arguments, input_responses=accepted, request_state=sent)

    assert calls_of(owner) == 1


def in_rounds(agent, arguments, **params):
    meta = {
        "io.modelcontextprotocol/protocolVersion": ROUNDS,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"url": {}}},
    }
    headers = {"MCP-Protocol-Version": ROUNDS, "Mcp-Method": "tools/call", "Mcp-Name": INVOKE}
    sent = message("tools/call", name=INVOKE, arguments=arguments, _meta=meta, **params)
    return agent.post("/mcp", content=json.dumps(sent), headers=headers)


def test_a_repeat_is_asked_again_until_it_answers_and_never_makes_a_call(
    agent, person, owner, tracker, write
):
    first = in_rounds(agent, write).json()["result"]
    state = {"requestState": first["requestState"]}

    unanswered = in_rounds(agent, dict(reversed(write.items())), **state).json()["result"]
    assert unanswered["inputRequests"] == first["inputRequests"]
    for answers in ([], "accept", {"approval": None}, {"approval": {"action": "approve"}}):
        assert error(in_rounds(agent, write, inputResponses=answers, **state)) == (200, -32602)
    assert error(in_rounds(agent, write, requestState="\ud83d:x")) == (200, -32602)

    asked = {"call_id": Call.objects.get(owner=owner.id).pk}
    person.decide(agent.call(asked)).raise_for_status()
    ended = agent.until(asked)
    for _ in range(2):
        assert in_rounds(agent, write, **state).json()["result"]["structuredContent"] == ended
    assert (calls_of(owner), len(tracker.requests())) == (1, 1)


@pytest.fixture
def in_session(api, agent, site):
    """The agent, over a real connection, after a handshake that declared URLs."""
    client = api(agent.credential, site)
    hello = message("initialize", protocolVersion=STREAM, capabilities={"elicitation": {"url": {}}})
    client.headers.update(
        {
            "Mcp-Session-Id": client.post("/mcp", json=hello).headers["Mcp-Session-Id"],
            "MCP-Protocol-Version": STREAM,
            "Accept": "application/json, text/event-stream",
        }
    )
    return client


def events(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def test_a_stream_says_when_the_page_is_done_with_and_ignores_a_strangers_answer(
    in_session, person, outsider, write
):
    with in_session.stream(
        "POST", "/mcp", json=message("tools/call", name=INVOKE, arguments=write)
    ) as stream:
        asked = next(heard := events(stream))
        declined = {"jsonrpc": "2.0", "id": asked["id"], "result": {"action": "decline"}}
        assert outsider.post("/mcp", json=declined).status_code == 202
        deciding(person, after=0.5)(asked["params"]["url"])
        completed, answer = heard

    assert completed["method"] == "notifications/elicitation/complete"
    assert completed["params"] == {"elicitationId": asked["params"]["elicitationId"]}
    assert (answer["id"], outcome(answer["result"]["structuredContent"])) == (1, APPLIED)


def test_a_stream_that_fails_names_the_call(in_session, owner, write, monkeypatch):
    monkeypatch.setattr("connected_services.execution.capacity.follow_until", lambda *_: 1 / 0)

    _, failed = events(
        in_session.post("/mcp", json=message("tools/call", name=INVOKE, arguments=write))
    )

    assert str(Call.objects.get(owner=owner.id).pk) in failed["error"]["message"]
    assert "Do not send the call again" in failed["error"]["message"]


@pytest.mark.parametrize("obstacle", ["no stream is free", "the host reads only JSON"])
def test_without_a_stream_the_receipt_comes_at_once(in_session, write, monkeypatch, obstacle):
    if obstacle == "no stream is free":
        monkeypatch.setattr("foundation.streams._slots.size", 0)
    else:
        in_session.headers["Accept"] = "application/json"

    answer = in_session.post("/mcp", json=message("tools/call", name=INVOKE, arguments=write))

    assert outcome(answer.json()["result"]["structuredContent"]) == WAITING


@pytest.fixture
def batch(write):
    bodies = [{"body": {"title": f"Issue {n}"}} for n in range(3)]
    shared = {name: value for name, value in write.items() if name != "body"}
    return shared | {"calls": [{"unknown": 1}, *bodies], "idempotency_key": "k"}


@both_revisions
def test_a_batch_is_offered_once_and_ends_with_every_result(
    connect, browse, named, owner, tracker, batch, revision
):
    page, dialog, results = browse(owner), Dialog(), []
    host = connect(named, revision=revision, elicitation_callback=dialog)
    calling = threading.Thread(target=lambda: results.append(host.call(INVOKE, batch)))

    calling.start()
    page.goto(wait_until(lambda: dialog.shown)[0].url)
    assert (results, tracker.requests()) == ([], [])
    page.get_by_role("button", name="Approve all 3").click()
    calling.join()

    ((is_error, document),) = results
    assert [each["status"] for each in document["results"]] == ["refused", *["success"] * 3]
    assert (is_error, len(dialog.shown), calls_of(owner), len(tracker.requests())) == (
        False,
        1,
        3,
        3,
    )


@both_revisions
def test_a_batch_that_is_decided_in_part_says_what_still_waits(
    connect, agent, person, tracker, batch, revision, monkeypatch
):
    monkeypatch.setattr(limits, "ELICITATION_ROUND_WAIT", 0.3)
    monkeypatch.setattr(limits, "ELICITATION_STREAM_WAIT", 2)
    dialog = Dialog(meanwhile=deciding(person, approved=False))

    _, document = connect(agent, revision=revision, elicitation_callback=dialog).call(INVOKE, batch)

    assert document["counts"] == {"refused": 1, "denied": 1, "approval_required": 2}
    assert (len(document["open_call_ids"]), len(dialog.shown), tracker.requests()) == (2, 1, [])


@both_revisions
def test_a_declined_batch_returns_its_link_and_is_not_offered_again(
    connect, agent, owner, batch, revision
):
    dialog = Dialog("decline")
    host = connect(agent, revision=revision, elicitation_callback=dialog)

    (_, first), (_, second) = host.call(INVOKE, batch), host.call(INVOKE, batch)

    assert first["approval_url"] == second["approval_url"] == dialog.shown[0].url
    assert (len(dialog.shown), calls_of(owner)) == (1, 3)
