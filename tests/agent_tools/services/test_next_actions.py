"""A next_action is something that its reader can do, and that can work."""

import pytest

from tests.support.client import replay_of
from tests.support.contracts import endpoint, parameter, search
from tests.support.studio import ok, operation

OPERATIONS, STUDIO = "/api/tools/operations", "/api/tools/studio"


def advice_in(listed):
    return " ".join(each["next_action"] for each in listed["diagnostics"])


@pytest.mark.parametrize(("status", "advice"), [(403, "Use an Agent Key"), (500, "Try again")])
def test_a_set_without_delegated_requests_is_not_told_to_make_one(
    person, sandbox, owner, tracker, status, advice
):
    sandbox.fault(owner, "/mcp/config", times=4, status=status, text="No")
    selector = {"selector": operation(tracker, "list_issues")}

    listed = ok(person.get(OPERATIONS))
    called = person.post(f"{OPERATIONS}/nyxop_0", json={}).json()
    found = person.post(f"{STUDIO}/list_external_workflow_capabilities", json={}).json()
    inspect = f"{STUDIO}/inspect_external_workflow_capability_readiness"
    (remedy,) = ok(person.post(inspect, json=selector))["remediations"]

    for given in (advice_in(listed), called["next_action"], found["next_action"]):
        assert given.startswith(advice)
    assert "nyxid_request" in remedy["label"]


def test_a_wrong_narrowing_is_not_to_be_tried_again(person, sandbox, owner, tracker):
    sandbox.service(owner, catalog_slug=tracker.catalog_slug)

    def advice(service):
        return advice_in(ok(person.get(OPERATIONS, params={"service": service})))

    assert "one account's id" in advice(tracker.catalog_slug)
    assert "Check the name" in advice("no-such-slug")


def test_only_a_narrowed_set_is_to_be_widened(person, echo):
    assert "Widen" not in advice_in(ok(person.get(OPERATIONS)))
    assert "Widen" in advice_in(ok(person.get(OPERATIONS, params={"query": "x"})))


def test_other_words_are_advised_only_where_they_could_match(agent, tracker, echo):
    def advice(service):
        return advice_in(search(agent, query="zebra", user_service_id=service.id))

    assert "other words" in advice(tracker)
    assert "other words" not in advice(echo)


def test_with_no_service_ready_no_request_is_advised(person, tracker):
    tracker.update(is_active=False)

    advice = advice_in(search(person, query="issue"))

    assert "nyxid_invoke_operation" not in advice
    assert "switch it on" in advice


def test_a_call_read_over_rest_names_only_what_its_set_has(agent, person, tracker):
    person.add_rule("ask")
    narrowing = {"service": tracker.id, "query": "create_issue"}
    (tool,) = ok(agent.get(OPERATIONS, params=narrowing))["tools"]
    opaque = agent.post(f"{OPERATIONS}/{tool['name']}", json={"body": {"title": "One"}}).json()
    usual = agent.write(tracker).json()

    assert agent.call(opaque)["next_action"] == opaque["next_action"]
    assert "nyxid_get_call" not in opaque["next_action"]
    assert "nyxid_get_call" in agent.call(usual)["next_action"]


@pytest.mark.parametrize(
    "arguments",
    [{"action": "key.rotate", "key": "x"}, {"action": "service.connect", "service_slug": "qqqq"}],
)
def test_nobody_is_told_to_choose_from_no_candidates(person, arguments):
    response = person.post("/api/tools/assistant/nyxid_browser_action", json=arguments)

    assert response.status_code == 404
    assert "candidates" not in response.json()["next_action"]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [({"team_id": "x"}, "team `default`"), ({"scope_id": "x"}, "scope_id out")],
)
def test_a_draft_is_mended_without_the_api(person, mistake, advice):
    draft = {"team_id": "default", "display_name": "Triage", "workflow_yaml": "name: triage"}

    refused = person.post(
        f"{STUDIO}/aevatar_create_member_workflow_draft", json=draft | mistake
    ).json()

    assert advice in refused["next_action"]


def test_trying_again_under_a_key_needs_a_new_one(agent, tracker):
    tracker.fault(times=2, respond={"status": 429, "json": {}})

    keyed = agent.write(tracker, idempotency_key="first").json()
    plain = agent.write(tracker).json()

    assert agent.write(tracker, idempotency_key="first").json() == replay_of(keyed)
    assert "new idempotency key" in keyed["next_action"]
    assert "key" not in plain["next_action"]


def test_a_file_is_not_to_be_read_in_a_way_that_the_set_lacks(agent, echo):
    echo.update(endpoints=[endpoint()])
    echo.fault(respond={"status": 200, "text": "x", "headers": {"Content-Type": "image/png"}})
    (tool,) = ok(agent.get(OPERATIONS, params={"service": echo.id}))["tools"]

    result = ok(agent.post(f"{OPERATIONS}/{tool['name']}", json={}))

    assert result["status"] == "failed"
    assert "delegated" not in result["next_action"]


def test_what_cannot_be_forwarded_is_not_to_be_delegated(agent, echo):
    needs_header = [parameter("X-Tenant", "header", required=True)]
    echo.update(endpoints=[endpoint(parameters=needs_header), endpoint("trace", method="TRACE")])

    _, *dropped = search(agent, user_service_id=echo.id)["diagnostics"]

    assert ["Delegated" in each["next_action"] for each in dropped] == [False, False]
