"""What a model made up is refused, with what it may have meant."""

from types import SimpleNamespace
from uuid import uuid4

import pytest

from agent_tools import limits
from tests.support.contracts import next_call_in, refused_unsent


def creating(tracker, account):
    return {
        "user_service_id": account,
        "operation_id": tracker.operation_id("create_issue"),
        "operation_arguments": {"body": {"title": "Printer is jammed"}},
    }


@pytest.mark.parametrize("account", ["tracker_id", "demo/website"])
def test_a_real_operation_on_a_made_up_account_names_the_one_that_has_it(agent, tracker, account):
    response = agent.tool("invoke_operation", creating(tracker, account))

    assert refused_unsent(response, tracker) == (404, "operation_not_visible")
    assert tracker.id in response.json()["next_action"]
    assert response.json()["details"]["accounts"] == [
        {"user_service_id": tracker.id, "label": tracker.label}
    ]


@pytest.mark.parametrize("operation_id", [None, "create_issue"])
@pytest.mark.parametrize(
    ("naming", "has_twin"),
    [
        ({"user_service_id": "zulu"}, False),
        ({"user_service_id": "zulu", "service_slug": "alpha"}, True),
        ({"user_service_id": "org_alpha"}, True),
        ({"user_service_id": "jira"}, True),
    ],
)
def test_nothing_is_offered_where_another_account_may_be_meant(
    person, sandbox, owner, tracker, naming, has_twin, operation_id
):
    tracker.update(slug="alpha")
    twin = sandbox.service(owner, catalog_slug=tracker.catalog_slug, slug="zulu")
    twin.update(is_active=has_twin)
    call = creating(tracker, None) | naming
    call["operation_id"] = operation_id or call["operation_id"]

    response = person.tool("invoke_operation", call)

    assert refused_unsent(response, tracker, twin) == (404, "operation_not_visible")
    assert "operations" not in response.json()["details"]
    assert tracker.id not in response.json()["next_action"]


def test_a_service_that_is_not_connected_gets_no_other_services_operations(agent, tracker):
    call = {"service_slug": "jira", "operation_id": "create_issue"}

    assert "operations" not in agent.tool("invoke_operation", call).json()["details"]


def test_a_request_that_two_services_could_serve_is_sent_to_search(person, sandbox, owner, tracker):
    other = sandbox.service(owner, label="Forge", catalog_slug="forge")

    response = person.write(SimpleNamespace(id="demo/website"))

    assert refused_unsent(response, tracker, other) == (404, "operation_not_visible")
    assert "operations" not in response.json()["details"]
    assert next_call_in(response)["name"] == "nyxid_search_operations"


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_a_path_that_the_caller_wrote_may_have_been_a_guess(agent, tracker, method):
    guessed = agent.invoke(tracker, method=method, relative_path="/tickets", idempotency_key="one")
    published = agent.typed(tracker, "get_issue", {"path_params": {"id": 999}})

    assert [each.json()["http_status"] for each in (guessed, published)] == [404, 404]
    assert next_call_in(guessed)["name"] == "nyxid_search_operations"
    assert next_call_in(published) is None


@pytest.mark.parametrize("tool", ["describe_operation", "invoke_operation"])
@pytest.mark.parametrize("knows_the_account", [True, False])
def test_a_made_up_operation_is_refused_with_the_real_ones(agent, tracker, tool, knows_the_account):
    account = tracker.id if knows_the_account else "my_tracker"

    response = agent.tool(tool, {"user_service_id": account, "operation_id": "create_issue"})

    assert refused_unsent(response, tracker) == (404, "operation_not_visible")
    best = response.json()["details"]["operations"][0]
    assert best["user_service_id"] == tracker.id
    assert best["operation_id"] == tracker.operation_id("create_issue")
    assert list(best["operation_arguments"]["body"]) == ["title"]


def test_a_made_up_account_is_refused_with_the_real_ones(agent, sandbox, owner, tracker, echo):
    sandbox.service(owner, label="Not allowed")

    response = agent.write(SimpleNamespace(id=str(uuid4())))

    assert refused_unsent(response, tracker, echo) == (404, "operation_not_visible")
    offered = response.json()["details"]["accounts"]
    assert {each["user_service_id"] for each in offered} == {tracker.id, echo.id}


def test_a_request_to_a_made_up_name_is_refused_with_its_operation(agent, tracker, echo):
    response = agent.write(SimpleNamespace(id="my_tracker"))

    assert refused_unsent(response, tracker, echo) == (404, "operation_not_visible")
    best = response.json()["details"]["operations"][0]
    assert best["operation_id"] == tracker.operation_id("create_issue")


@pytest.mark.past_limit("OFFERED_ACCOUNTS")
def test_too_many_accounts_are_left_to_the_inventory(person, sandbox, owner):
    for _ in range(limits.OFFERED_ACCOUNTS + 1):
        sandbox.service(owner)

    refused = person.tool("search_operations", {"user_service_id": "my_tracker"}).json()

    assert "accounts" not in refused["details"]
    assert "inventory" in refused["next_action"]


@pytest.mark.parametrize(
    ("tool", "arguments", "next_tool"),
    [
        ("get_call", {"call_id": "issue_7"}, "nyxid_search_operations"),
        (
            "create_issue",
            {"title": "Printer is jammed"},
            'next: {"name": "nyxid_search_operations"',
        ),
        ("service_inventory", {"query": "demo/website"}, "nyxid_search_operations"),
        ("search_operations", {"query": "get an issue"}, "nyxid_invoke_operation"),
    ],
)
def test_each_step_names_the_next(agent, tool, arguments, next_tool):
    assert next_tool in agent.tool(tool, arguments).json()["next_action"]


@pytest.mark.parametrize("extra", [{"dry_run": True}, {"idempotency_key": "one"}])
def test_the_corrected_call_differs_only_in_its_account(agent, tracker, extra):
    made_up = creating(tracker, "demo") | {"service_slug": "website"} | extra

    call = next_call_in(agent.tool("invoke_operation", made_up))

    assert call["arguments"] == creating(tracker, tracker.id) | extra


def test_no_call_is_spelt_out_for_a_description_or_one_of_several(agent, tracker):
    made_up = creating(tracker, "demo")
    asked = {name: made_up[name] for name in ("user_service_id", "operation_id")}

    described = agent.tool("describe_operation", asked).json()
    batch = agent.tool("invoke_operation", {"calls": [made_up], "idempotency_key": "one"}).json()

    for refused in (described, batch["results"][0]):
        assert refused["next_action"].endswith(f"user_service_id {tracker.id}.")
