"""A slug given as a user_service_id is refused with the id to use."""

import pytest

from tests.support.contracts import codes, inventory, refused_unsent
from tests.support.studio import ok

SKILL = dict.fromkeys(("source", "skill_id", "literal_version", "manifest_digest"), "x")
TAKING_AN_ID = [
    ("services/nyxid_search_operations", lambda s: {"user_service_id": s}),
    ("services/nyxid_describe_operation", lambda s: {"user_service_id": s, "operation_id": "x"}),
    ("services/nyxid_invoke_operation", lambda s: {"user_service_id": s, "operation_id": "x"}),
    ("services/nyxid_load_recommended_skill", lambda s: {"user_service_id": s, **SKILL}),
    ("assistant/nyxid_services", lambda s: {"action": "show", "id": s}),
    ("management/nyxid_services", lambda s: {"action": "delete", "id": s}),
    (
        "management/nyxid_approvals",
        lambda s: {"action": "set_config", "id": s, "require_approval": True},
    ),
    (
        "assistant/nyxid_browser_action",
        lambda s: {"action": "key.create", "name": "Bot", "service_ids": [s]},
    ),
]


@pytest.mark.parametrize(("tool", "arguments"), TAKING_AN_ID)
def test_each_tool_names_the_id_or_both(person, sandbox, owner, tracker, tool, arguments):
    twin = sandbox.service(owner, catalog_slug=tracker.catalog_slug)

    def named(slug):
        response = person.post(f"/api/tools/{tool}", json=arguments(slug))
        assert refused_unsent(response, tracker, twin)[0] == 404
        return [each.id in response.json()["next_action"] for each in (tracker, twin)]

    assert named(tracker.slug) == [True, False]
    assert named(tracker.catalog_slug) == [True, True]
    assert named("no-such-slug") == [False, False]


def test_the_inventory_and_a_readiness_check_name_it(person, tracker):
    selector = {"nyxid_operation": {"user_service_id": tracker.slug, "endpoint_id": "x"}}
    inspect = "/api/tools/studio/inspect_external_workflow_capability_readiness"

    page = inventory(person, service_ids=[tracker.slug])
    (remedy,) = ok(person.post(inspect, json={"selector": selector}))["remediations"]

    assert codes(page) == ["SLUG_GIVEN_AS_ID"]
    assert tracker.id in page["diagnostics"][0]["next_action"]
    assert tracker.id in remedy["label"]


def test_an_id_that_would_not_work_yet_comes_with_what_would_mend_it(person, tracker):
    tracker.update(is_active=False)

    refused = person.tool("search_operations", {"user_service_id": tracker.slug}).json()

    assert "switch it on" in refused["next_action"]


def test_another_persons_slug_gives_no_id(outsider, tracker):
    response = outsider.tool("search_operations", {"user_service_id": tracker.slug})

    assert refused_unsent(response, tracker) == (404, "operation_not_visible")
    assert tracker.id not in response.text
