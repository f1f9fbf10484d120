"""Whatever shows or uses a route's risk agrees with the profile that raises it."""

import pytest

from tests.support.client import outcome
from tests.support.contracts import refused_unsent, search
from tests.support.factories import ProfileFactory
from tests.support.studio import Studio, call, confirmations, ok, operation, request, workflow

OPERATIONS = "/api/tools/operations"
STUDIO = "/api/tools/studio"


@pytest.fixture
def raising(owner):
    def add(risk, method, path):
        return ProfileFactory(owner=owner.id, risk=risk, method=method, path=path)

    return add


def risks(agent, service):
    found = search(agent, user_service_id=service.id, limit=25)["operations"]
    return {each["name"]: each["risk"] for each in found}


def described(agent, service, name):
    arguments = {"user_service_id": service.id, "operation_id": service.operation_id(name)}
    return ok(agent.tool("describe_operation", arguments))


def tools(agent, service, query):
    return ok(agent.get(OPERATIONS, params={"service": service.id, "query": query}))["tools"]


def test_search_describe_and_both_kinds_of_call_agree(agent, tracker, raising):
    before = risks(agent, tracker), described(agent, tracker, "create_issue")
    raising("destructive", "POST", "/issues")

    typed = agent.typed(tracker, "create_issue", {"body": {"title": "One"}}).json()
    delegated = agent.write(tracker, "Two").json()

    assert risks(agent, tracker) == before[0] | {"create_issue": "destructive"}
    assert described(agent, tracker, "create_issue") == before[1] | {"risk": "destructive"}
    assert typed["status"] == delegated["status"] == "approval_required"
    assert tracker.proxy_requests() == []


def test_another_persons_profile_changes_nothing(agent, sandbox, tracker):
    ProfileFactory(owner=sandbox.user("Other").id, risk="destructive")

    assert risks(agent, tracker)["create_issue"] == "write"


@pytest.mark.parametrize("path", ["/PURGE/", "/%70urge", "/purge;v=1"])
def test_no_spelling_of_the_path_avoids_it(agent, echo, raising, path):
    raising("destructive", "POST", "/purge")

    assert agent.write(echo, path=path).json()["status"] == "approval_required"
    assert echo.proxy_requests() == []


def test_a_get_that_writes_is_described_as_one_and_gives_a_receipt(agent, tracker, raising):
    assert described(agent, tracker, "list_issues")["returns"] == "projection"
    raising("write", "GET", "/issues")

    contract = described(agent, tracker, "list_issues")

    assert (contract["risk"], contract["returns"]) == ("write", "receipt")
    assert outcome(agent.typed(tracker, "list_issues")) == ("success", "applied")
    assert len(tracker.proxy_requests()) == 1


def test_the_operations_set_withdraws_what_is_raised_to_destructive(agent, tracker, raising):
    (tool,) = tools(agent, tracker, "create_issue")
    raising("destructive", "POST", "/issues")

    refused = agent.post(f"{OPERATIONS}/{tool['name']}", json={"body": {"title": "One"}})

    assert tools(agent, tracker, "create_issue") == []
    assert refused_unsent(refused, tracker) == (404, "TOOL_NOT_FOUND")


def test_the_operations_set_asks_about_a_get_that_writes(agent, tracker, raising):
    raising("write", "GET", "/issues")
    (tool,) = tools(agent, tracker, "list_issues")

    receipt = agent.post(f"{OPERATIONS}/{tool['name']}", json={}).json()

    assert not tool["read_only"]
    assert receipt["status"] == "approval_required"
    assert tracker.proxy_requests() == []


def test_the_operations_set_judges_the_values_in_a_path(agent, tracker, raising):
    raising("write", "GET", "/issues/1")
    raising("destructive", "GET", "/issues/2")
    (tool,) = tools(agent, tracker, "get_issue")

    def get(number):
        return agent.post(f"{OPERATIONS}/{tool['name']}", json={"path_params": {"id": number}})

    assert get(1).json()["status"] == "approval_required"
    assert refused_unsent(get(2), tracker) == (403, "DESTRUCTIVE_NOT_OFFERED")


def test_a_post_that_only_reads_is_offered_as_a_read(agent, owner, tracker):
    ProfileFactory(owner=owner.id, user_service_id=tracker.id, path="/issues", only_reads=True)
    (tool,) = tools(agent, tracker, "create_issue")

    result = agent.post(f"{OPERATIONS}/{tool['name']}", json={"body": {"title": "One"}}).json()

    assert tool["read_only"]
    assert described(agent, tracker, "create_issue")["returns"] == "projection"
    assert (result["status"], result["data"]["title"]) == ("succeeded", "One")
    assert len(tracker.proxy_requests()) == 1


def test_the_studio_tools_show_it(person, tracker, raising):
    raising("destructive", "POST", "/issues")
    selector = operation(tracker, "create_issue")

    listed = ok(person.post(f"{STUDIO}/list_external_workflow_capabilities", json={}))
    inspect = f"{STUDIO}/inspect_external_workflow_capability_readiness"
    readiness = ok(person.post(inspect, json={"selector": selector}))

    (capability,) = (each for each in listed["capabilities"] if each["selector"] == selector)
    assert capability["destructive"]
    assert readiness["selected_capability"]["destructive"]


@pytest.mark.parametrize("is_published", [False, True])
def test_a_workflow_binds_a_get_that_writes_as_a_write(person, tracker, raising, is_published):
    raising("write", "GET", "/issues")
    capability = operation(tracker, "list_issues") if is_published else request(tracker)

    run = Studio(person).bind(workflow(call("list", capability))).start()

    (step,) = run.paused_steps()
    assert tracker.proxy_requests() == []
    ok(run.answer(step))
    assert run.until()["summary"]["status"] == "completed"
    assert len(tracker.proxy_requests()) == 1


def test_a_binder_must_confirm_the_raised_risk(person, tracker, raising):
    studio, text = Studio(person), workflow(call("list", request(tracker)))
    earlier = confirmations(ok(studio.preview(text)))
    raising("write", "GET", "/issues")

    (item,) = ok(studio.preview(text))["items"]
    _, code = refused_unsent(studio.save_and_bind(text, earlier), tracker)

    assert item["effectiveRisk"] == "write"
    assert code.endswith("CONFIRMATION_RISK_MISMATCH")
