import pytest

from tests.support.client import refusal
from tests.support.studio import assign, call, ok, operation, request, workflow

TOOLS = "/api/tools/studio"
STATUS = "EXTERNAL_CAPABILITY_READINESS_STATUS_"
UNSELECTED = workflow(call("look", None))


def draft(api, text=UNSELECTED, **arguments):
    arguments = {"team_id": "default", "display_name": "Triage", "workflow_yaml": text, **arguments}
    return api.post(f"{TOOLS}/aevatar_create_member_workflow_draft", json=arguments)


def readiness(api, selector, mode="interactive"):
    arguments = {"selector": selector, "execution_mode": mode}
    return ok(api.post(f"{TOOLS}/inspect_external_workflow_capability_readiness", json=arguments))


def verdict(document):
    return document["status"].removeprefix(STATUS), [b["code"] for b in document["blockers"]]


def test_the_set_has_three_tools_and_only_one_changes_anything(agent):
    assert {tool["name"]: tool["read_only"] for tool in ok(agent.get(TOOLS))["tools"]} == {
        "list_external_workflow_capabilities": True,
        "inspect_external_workflow_capability_readiness": True,
        "aevatar_create_member_workflow_draft": False,
    }


def test_a_listed_selector_is_ready_to_use(api, sandbox, owner, tracker):
    agent = api(sandbox.key(owner, services=[tracker]))

    listed = ok(agent.post(f"{TOOLS}/list_external_workflow_capabilities", json={}))

    assert listed["count"] == listed["total"] == len(tracker.operation_ids)
    (deleting,) = (each for each in listed["capabilities"] if "destructive" in each)
    assert "read_only" not in deleting
    assert deleting["selector"] == operation(tracker, "delete_issue")
    assert verdict(readiness(agent, deleting["selector"])) == ("READY", [])


def test_readiness_names_what_is_in_the_way(agent, tracker, echo):
    echo.update(status="expired")

    unconnected = readiness(agent, request(echo))

    assert verdict(unconnected) == (
        "CREDENTIAL_CONNECTION_REQUIRED",
        ["USER_SERVICE_CREDENTIAL_NOT_READY"],
    )
    assert unconnected["remediations"][0]["action_kind"] == "connect_credential"
    assert verdict(readiness(agent, request(tracker), "durable"))[0] == "READY"
    assert verdict(readiness(agent, request(tracker, "POST", risk="read_only"), "durable"))[0] == (
        "DURABLE_AUTHORIZATION_UNAVAILABLE"
    )


def test_a_malformed_selector_is_a_blocker(agent, tracker):
    flaws = [{"method": 7}, {"path_template": None}, {"query_parameters": [{}]}, {"risk": [1]}]
    selectors = [request(tracker, **flaw) for flaw in flaws]
    selectors += [{"nyxid_request": "GET"}, {"nyxid_operation": 1}, {}]

    for selector in selectors:
        assert verdict(readiness(agent, selector))[0] == "OPERATION_SELECTION_REQUIRED", selector


def test_a_draft_without_a_selector_gets_an_honest_receipt(agent, studio, tracker):
    receipt = ok(draft(agent))

    member_id, workflow_id = receipt["member_id"], receipt["workflow_id"]
    assert member_id.removeprefix("wf-") != workflow_id.removeprefix("workflow-")
    assert receipt["studio_url"] == (
        f"/scopes/{studio.scope_id}/teams/default/members/{member_id}"
        f"/workflow?workflowId={workflow_id}"
    )
    assert (receipt["status"], receipt["runnable"], receipt["binding_status"]) == (
        "draft_save_accepted",
        False,
        "not_bound",
    )
    assert receipt["readiness"]["stage"] == "projection_pending"
    assert receipt["blockers"][0]["code"] == "NYXID_OPERATION_SELECTION_REQUIRED"
    assert ok(studio.drafts("GET", f"/{workflow_id}"))["yaml"] == UNSELECTED


def test_an_agent_saves_over_its_own_draft_but_not_over_its_owners(agent, studio):
    first = ok(draft(agent))
    same = {"member_id": first["member_id"]}

    second = ok(draft(agent, workflow(assign("greet", "hello")), **same))
    ok(studio.drafts("PUT", f"/{first['workflow_id']}", yaml="name: mine", baseVersion=2))

    assert second["workflow_id"] == first["workflow_id"]
    assert second["blockers"][0]["code"] == "WORKFLOW_BIND_REQUIRED"
    assert refusal(draft(agent, **same)) == (409, "WORKFLOW_DRAFT_CONFLICT")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"member_id": "wf-absent"}, "member_not_found"),
        ({"team_id": "release"}, "member_team_mismatch"),
        ({"workflow_id": "another"}, "member_kind_mismatch"),
        ({"team_id": "absent"}, "TEAM_NOT_FOUND"),
        ({"member_id": "\0"}, "invalid_arguments"),
        ({"display_name": ""}, "invalid_arguments"),
    ],
)
def test_ids_that_do_not_fit_are_refused(agent, person, studio, arguments, code):
    ok(person.post(f"{studio.url}/teams", json={"name": "Release", "team_id": "release"}))
    member = {"member_id": ok(draft(agent))["member_id"]}

    assert refusal(draft(agent, **member | arguments))[1] == code
