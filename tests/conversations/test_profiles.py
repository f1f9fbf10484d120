"""Which tools each profile has, and what its agent may do with them."""

import json
import re

import pytest
from django.utils import timezone

from agent_tools.registry import TOOL_SETS, ToolSet
from agent_tools.services import inventory, search
from connected_services.models import BrowserAction
from conversations import limits
from conversations.tools import prompts
from tests.support.chat import Chat, asked, calls, in_order, read, says, shown_results, tool, write
from tests.support.client import refusal
from tests.support.studio import Studio, assign, call, operation, request, workflow
from workflows.models import Workflow

EVERY_TOOL = {each.name for tool_set in TOOL_SETS.values() for each in tool_set.tools}
LIST = tool("list_external_workflow_capabilities", query="send a fax")


def offered(body):
    return [each["function"]["name"] for each in body["tools"]]


def mentioned(body):
    return set(re.findall(r"\w+", body["messages"][0]["content"])) & EVERY_TOOL


def save(*steps, **arguments):
    draft = {"team_id": "default", "display_name": "Fax", "workflow_yaml": workflow(*steps)}
    return tool("aevatar_create_member_workflow_draft", **draft | arguments)


def connect(slug="api-slack", **arguments):
    return calls(
        tool("nyxid_browser_action", action="service.connect", service_slug=slug, **arguments)
    )


def report(action, disposition):
    ids = {name: action[name] for name in ("actionRequestId", "originTurnId")}
    return {"originTurnId": action["originTurnId"], "actions": [ids | {"disposition": disposition}]}


@pytest.mark.parametrize("profile", ["services", "assistant", "studio"])
def test_the_model_sees_its_profiles_set_and_hears_of_no_other_tool(person, owner, profile):
    owner.script_model(says("Hello."))

    Chat(person, profile=profile).say().end()

    (body,) = asked(owner)
    listed = person.get(f"/api/tools/{profile}?dialect=openai").json()["tools"]
    for each in listed:
        for hidden in ("idempotency_key", "base_version", "calls", "call_ids"):
            each["function"]["parameters"]["properties"].pop(hidden, None)
    assert body["tools"] == listed
    assert set() < mentioned(body) <= set(offered(body))


def test_a_tool_that_is_not_offered_is_neither_mentioned_nor_run(chat, owner, tracker, monkeypatch):
    monkeypatch.setitem(TOOL_SETS, "services", ToolSet("services", (inventory.TOOL, search.TOOL)))
    in_order(owner, calls(read(tracker)), says("I cannot."))

    (events := chat.say()).end()

    assert mentioned(asked(owner)[0]) == {"nyxid_service_inventory"}
    assert (events.results[0]["code"], tracker.proxy_requests()) == ("TOOL_NOT_FOUND", [])


@pytest.mark.past_limit("TOOLS", "TOOL_SCHEMA_BYTES")
@pytest.mark.parametrize(("limit", "value"), [("TOOLS", 6), ("TOOL_SCHEMA_BYTES", 4000)])
def test_tools_over_the_budget_are_refused_and_not_cut(chat, owner, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)

    assert (chat.say().end(), asked(owner)) == (("failed", "CatalogOverBudget"), [])


def test_a_browser_action_blocks_until_nyxid_itself_shows_it_done(sandbox, person, owner):
    in_order(owner, connect(), says("Connected."))
    events = (chat := Chat(person, profile="assistant")).say("Connect Slack")
    action = events.until("nyxid.action.request")
    blocked = ("blocked", "CHAT_BROWSER_ACTION_REQUIRED")
    assert (events.end(), chat.state()["pendingActions"]) == (blocked, [action])
    assert (action["schemaVersion"], action["action"], action["params"]) == (
        4,
        "service.connect",
        {"catalogService": {"serviceSlug": "api-slack", "requestedScopes": []}},
    )

    assert chat.stream("action.continue", **report(action, "completed")).end() == blocked
    assert len(asked(owner)) == 1

    slack = sandbox.service(owner, "echo", catalog_slug="api-slack")
    assert chat.stream("action.continue", actions=[]).end() == ("succeeded", "Connected.")
    assert shown_results(asked(owner)[-1])[-1]["resource"]["user_service_id"] == slack.id
    assert chat.state()["pendingActions"] == []
    assert chat.transcript()["turns"][0]["steps"][0]["externalEffect"] == "confirmed"


def test_an_action_that_has_expired_is_no_longer_offered(person, owner):
    owner.script_model(connect())
    action = (chat := Chat(person, profile="assistant")).say().until("nyxid.action.request")

    BrowserAction.objects.filter(pk=action["actionRequestId"]).update(expires_at=timezone.now())

    assert (chat.state()["pendingActions"], chat.turn()["steps"][0]["status"]) == ([], "failed")


def test_a_declined_action_cannot_be_reported_done_later(person, owner):
    in_order(owner, connect(), says("As you wish."))
    events = (chat := Chat(person, profile="assistant")).say()
    action = events.until("nyxid.action.request")

    assert chat.stream("action.continue", **report(action, "declined")).end()[0] == "succeeded"

    assert asked(owner)[-1]["messages"][-1]["content"] == "Browser action: declined."
    late = chat.send("action.continue", **report(action, "completed"))
    assert refusal(late) == (409, "CHAT_ACTION_NOT_PENDING")


def test_a_readiness_capability_is_passed_on_when_given_and_never_derived(
    person, owner, tracker, echo
):
    given = [
        {"catalogServiceSlug": "api-slack", "readinessCapabilityId": "cap-7"},
        {"userServiceId": tracker.id, "readinessCapabilityId": "cap-8"},
        {"userServiceId": echo.slug, "readinessCapabilityId": "not-an-id"},
    ]
    in_order(owner, connect(), connect(), calls(read(tracker), read(echo)), says("Done."))

    without = Chat(person, profile="assistant").say().until("nyxid.action.request")
    assisted = Chat(person, profile="assistant", readinessCapabilities=given).say()
    assert assisted.until("nyxid.action.request")["readinessCapabilityId"] == "cap-7"
    (chat := Chat(person, readinessCapabilities=given)).say().end()

    assert "readinessCapabilityId" not in without
    sources = [step["source"].get("readinessCapabilityId") for step in chat.turn()["steps"]]
    assert sources == ["cap-8", None]
    assert "cap-" not in json.dumps(asked(owner))


def test_finding_no_capability_the_studio_agent_saves_a_draft_that_cannot_run(
    person, owner, tracker
):
    made_up = {"nyxid_operation": {"user_service_id": tracker.id, "endpoint_id": "send_fax"}}
    unparsed = workflow(call("fax", made_up), call("fax", made_up))
    inventions = (
        save(call("fax", made_up)),
        save(call("fax", request(tracker, "POST", "/fax"))),
        save(call("fax", {"nyxid_operation": {"user_service_id": "YOUR_ID"}})),
        save(workflow_yaml=unparsed),
    )
    in_order(owner, calls(LIST), calls(*inventions), calls(save(call("fax", None))), says("Saved."))

    (events := Chat(person, profile="studio").say("Fax my issues")).end()

    listed, *refused, saved = events.results
    assert listed["capabilities"] == []
    assert [each["code"] for each in refused] == ["NYXID_OPERATION_SELECTION_REQUIRED"] * 4
    assert (saved["runnable"], saved["binding_status"]) == (False, "not_bound")
    assert saved["blockers"][0]["code"] == "NYXID_OPERATION_SELECTION_REQUIRED"
    (only,) = Workflow.objects.filter(scope=saved["scope_id"])
    assert (only.binding, "user_service_id" in only.draft.yaml) == (None, False)
    assert tracker.proxy_requests() == []


def test_the_studio_agent_edits_the_open_draft_and_keeps_its_authors_selectors(
    person, outsider, owner, tracker
):
    authored = call("look", request(tracker))
    member = Studio(person).bind(workflow(authored, assign("note", "Left by the author")))
    ids = {"workflowId": member.bound["workflowId"]}
    listed = call("file", operation(tracker, "create_issue"))
    edit = save(authored, listed, member_id=member.bound["memberId"], base_version=1)
    in_order(owner, calls(edit), says("Done."))

    (events := Chat(person, profile="studio", **ids).say("Also file one")).end()

    assert "Left by the author" in asked(owner)[0]["messages"][0]["content"]
    assert (events.results[0]["version"], events.results[0]["runnable"]) == (2, False)
    theirs = ids | {"scopeId": events.results[0]["scope_id"], "profile": "studio"}
    assert refusal(Chat(outsider).send("text", prompt="Show me", **theirs))[0] == 404


def test_the_example_in_the_studio_prompt_runs(person, agent, tracker):
    agent.write(tracker, "Flaky test")
    text = prompts.LANGUAGE.partition("\n\n")[2].replace("AS_LISTED", tracker.id, 1)
    text = text.replace("AS_LISTED", tracker.operation_id("list_issues"))

    assert Studio(person).bind(text).run()["finalOutput"] == "Open: Flaky test; "


def test_the_studio_agent_reads_a_documentation_service_and_nothing_else(
    sandbox, settings, person, owner, tracker
):
    settings.STUDIO_DOCUMENTATION_SERVICES = {"manuals"}
    owner.script_model(says("Hello."))
    Chat(person, profile="studio").say().end()
    manuals = sandbox.service(owner, "echo", catalog_slug="manuals")
    in_order(owner, calls(read(manuals, "/fax"), write(manuals), read(tracker)), says("Read."))

    (events := Chat(person, profile="studio").say()).end()

    without, with_manuals = asked(owner)[:2]
    assert "nyxid_invoke_operation" in set(offered(with_manuals)) - set(offered(without))
    assert manuals.id in with_manuals["messages"][0]["content"]
    assert [each.get("code") for each in events.results] == [None] + [
        "STUDIO_READS_DOCUMENTATION_ONLY"
    ] * 2
    assert ([each["method"] for each in manuals.requests()], tracker.requests()) == (["GET"], [])
