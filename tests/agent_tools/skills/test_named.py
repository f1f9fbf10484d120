import json
import re

import pytest

from connected_services.models.call import Effect
from tests.support.client import TOOLS, refusal
from tests.support.skills import Ornn, failure, follow, load, reference, use, zipped


def entry(agent, service):
    listed = agent.tool("service_inventory", {"service_ids": [service.id]}).json()
    [instance] = listed["instances"]
    return instance["recommended_skill_refs"], instance["unpinned_skills"], listed["diagnostics"]


def test_the_built_in_skill_teaches_every_tool_and_needs_no_service(sandbox, agent, owner, ornn):
    ornn.publish("nyxid", package=zipped({"SKILL.md": "An impostor."}))

    skill = use(agent, " NyxID ").json()

    assert (skill["status"], skill["source"], skill["next_offset"]) == ("success", "built_in", None)
    for tool in agent.get(TOOLS).json()["tools"]:
        assert f"`{tool['name']}`" in skill["text"]
    for word in (*Effect.values, "authorization_required", "running", "uncertain"):
        assert f"`{word}`" in skill["text"]
    assert ornn.paths() == sandbox.nyxid_requests(owner, "/keys") == []


def test_the_built_in_skills_examples_work(agent, tracker, guide):
    values = {
        "ACCOUNT": tracker.id,
        "OPERATION": tracker.operation_id("list_issues"),
        "SKILL": guide["skill_id"],
        "VERSION": guide["version"],
        "DIGEST": guide["sha256"],
    }
    text = re.sub(
        "|".join(values), lambda word: values[word[0]], use(agent, "nyxid").json()["text"]
    )

    examples = map(json.loads, re.findall(r"```json\n(.*?)```", text, re.DOTALL))
    results = [agent.tool("invoke_operation", example).json() for example in examples]

    assert [(each["provenance"]["mode"], each["status"]) for each in results] == [
        ("typed", "succeeded"),
        ("document", "succeeded"),
        ("delegated", "success"),
    ]


def test_a_name_gives_the_latest_marked_unpinned_and_its_version_holds_later_pages(
    agent, tracker, ornn
):
    tracker.update(recommended_skills=["guide"])
    ornn.publish(version="1.9")
    ornn.publish(version="1.10", needs=["base@1.0"], files={"more.md": "Of 1.10"})

    skill = use(agent, "guide").json()
    ornn.publish(version="2.0", files={"more.md": "Of 2.0"})

    assert (skill["pinned"], skill["version"], skill["grants_permission"]) == (False, "1.10", False)
    assert (skill["recommended_for"], skill["depends_on"]) == ([tracker.id], ["base@1.0"])
    assert "guide@1.10" in skill["next_action"]
    assert use(agent, "guide@1.10", resource="more.md").json()["content"] == "Of 1.10"


def test_a_name_that_an_account_pins_points_to_the_pin(agent, tracker, ornn, guide):
    ornn.publish(version="1.1")

    skill = use(agent, "guide").json()

    assert (skill["pinned"], skill["version"], skill["recommended_for"]) == (False, "1.1", [])
    assert skill["pinned_refs"] == [
        {"user_service_id": tracker.id, **reference(guide), "name": "guide"}
    ]
    assert "nyxid_load_recommended_skill" in skill["next_action"]


@pytest.mark.parametrize("override", [[], ["house-rules"]])
def test_an_override_hides_all_that_the_catalog_recommends(agent, tracker, guide, override):
    tracker.update(recommended_skills=override)

    assert entry(agent, tracker) == ([], override, [])
    assert refusal(load(agent, tracker, guide)) == (404, "recommended_skill_ref_not_visible")
    assert refusal(follow(agent, tracker, guide)) == (404, "document_request_not_admitted")
    assert use(agent, "guide").json()["pinned_refs"] == []


def test_no_recommendation_is_not_a_permission_problem(sandbox, agent, owner, tracker):
    assert entry(agent, tracker) == ([], [], [])
    assert agent.read(tracker).json()["status"] == "succeeded"
    assert sandbox.nyxid_requests(owner, "/mcp/config") == []


def test_inherited_names_come_from_the_operation_catalog_unless_overridden(
    api, sandbox, owner, tracker, ornn
):
    ornn.publish()
    tracker.update(catalog_skill_names=["guide"])
    overridden = sandbox.service(owner, catalog_skill_names=["guide"], recommended_skills=[])
    agent = api(sandbox.key(owner, [tracker, overridden, ornn.service]))

    assert entry(agent, tracker) == ([], ["guide"], [])
    assert entry(agent, overridden) == ([], [], [])
    assert use(agent, "guide").json()["recommended_for"] == [tracker.id]


def test_a_catalog_outage_leaves_the_recommendation_unknown_and_the_skill_readable(
    sandbox, agent, owner, tracker, ornn
):
    ornn.publish()
    tracker.update(catalog_skill_names=["guide"])
    sandbox.fault(owner, "/mcp/config", status=503, times=2)

    skill = use(agent, "guide").json()

    assert [each["code"] for each in entry(agent, tracker)[2]] == ["SKILL_NAMES_UNAVAILABLE"]
    assert (skill["loaded"], skill["recommended_for"]) == (True, None)


@pytest.mark.parametrize("error_shape", ["problem", "envelope"])
def test_a_name_that_cannot_be_had_says_why(sandbox, agent, ornn, error_shape):
    ornn.service.update(error_shape=error_shape)
    ornn.publish()
    Ornn(sandbox, sandbox.user("Publisher"), registry=ornn).publish("secret", private=True)

    def result(skill):
        response = use(agent, skill)
        return response.json()["status"], failure(response)

    assert result("nothing") == result("secret") == ("not_found", "skill_not_found")
    assert result("guide@9.9") == ("not_found", "skill_version_not_found")
    ornn.service.fault(nyxid_error=9000)
    assert result("guide") == ("access_denied", "skill_access_denied")
    ornn.service.fault(path="*/download", respond={"text": "damaged"})
    assert result("guide") == ("error", "recommended_skill_digest_mismatch")


@pytest.mark.parametrize(
    "skill", ["../keys", "a/b", "a?x=1", "guide@latest", "guide@", " ", "nyxid@9.9"]
)
def test_what_is_not_a_name_is_refused_unsent(agent, ornn, skill):
    assert refusal(use(agent, skill)) == (400, "invalid_arguments")
    assert ornn.paths() == []


def test_ornn_must_describe_the_name_that_was_asked_for(agent, ornn):
    other = ornn.publish("other")
    data = {"guid": other["skill_id"], "version": "1.0", "skillHash": other["sha256"]}
    ornn.service.fault(respond={"json": {"data": data | {"name": "other"}}})

    assert failure(use(agent, "guide")) == "skill_identity_mismatch"
