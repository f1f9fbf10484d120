"""The table in docs/agents/credentials.md is the specification here."""

from pathlib import Path

import pytest

from tests.support.client import refusal

DOCS = Path(__file__).parents[3] / "docs/agents/credentials.md"
CREDENTIALS = {
    "An agent's token, or an Agent Key": lambda sandbox, owner: sandbox.key(
        owner, services=owner.services()
    ),
    "Scheduled key": lambda sandbox, owner: sandbox.key(owner, scheduled=True),
    "First-party access token": lambda sandbox, owner: sandbox.token(owner),
    "An app's access token": lambda sandbox, owner: sandbox.token(owner, client_id="mcp-host"),
    "Delegation token with `account:read`": lambda sandbox, owner: sandbox.token(
        owner, "delegation", client_id="app", scope="proxy:* account:read"
    ),
    "Other delegation token": lambda sandbox, owner: sandbox.token(owner, "delegation"),
    "Relay token": lambda sandbox, owner: sandbox.token(owner, "relay"),
    "Service account token": lambda sandbox, owner: sandbox.token(owner, "service_account"),
}


def documented_abilities():
    section = DOCS.read_text().split("## What each credential can do")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return {name: dict(zip(rows[0][1:], cells, strict=True)) for name, *cells in rows[1:]}


def works(*responses):
    """Whether all of them succeed. What does not must be a typed 403."""
    [status] = {response.status_code for response in responses}
    if status != 200:
        assert {refusal(response)[0] for response in responses} == {403}
    return "yes" if status == 200 else "no"


def test_the_table_lists_every_kind():
    assert documented_abilities().keys() == CREDENTIALS.keys()


@pytest.mark.parametrize("kind", CREDENTIALS)
def test_a_credential_can_do_what_the_table_says(api, sandbox, owner, tracker, kind, settings):
    settings.TRUSTED_CLIENTS = set()
    caller = api(CREDENTIALS[kind](sandbox, owner))
    me = caller.get("/api/me")
    assert not me.json().get("is_person")
    settings.TRUSTED_CLIENTS = {"first-party", "mcp-host", "app"}
    may_be_trusted = caller.get("/api/me").json().get("is_person")
    selector = {"user_service_id": tracker.id, "operation_id": tracker.operation_id("list_issues")}

    abilities = {
        "`/api/me`": works(me),
        "Inventory": works(caller.tool("service_inventory")),
        "Delegated calls": works(caller.read(tracker)),
        "Search, describe, typed calls": works(
            caller.tool("search_operations"),
            caller.tool("describe_operation", selector),
            caller.typed(tracker, "list_issues"),
        ),
        "Is a person": "[if trusted](#persons)" if may_be_trusted else "no",
    }

    assert abilities == documented_abilities()[kind]
    calls = [abilities["Delegated calls"], abilities["Search, describe, typed calls"]]
    assert len(tracker.requests()) == len(tracker.proxy_requests()) == calls.count("yes")


def test_a_kind_that_cannot_list_services_is_told_which_can(api, sandbox, owner):
    response = api(sandbox.token(owner, "relay")).tool("service_inventory")

    assert refusal(response) == (403, "NYXID_SERVICE_INVENTORY_CREDENTIAL_DENIED")
    assert response.json()["details"] == {"credential_kind": "relay"}
    assert "Agent Key" in response.json()["next_action"]


def test_a_key_without_the_proxy_scope_is_not_advised_to_delegate(api, sandbox, owner, tracker):
    response = api(sandbox.key(owner, services=[tracker], scopes="read")).tool("search_operations")

    assert refusal(response) == (403, "operation_source_unavailable")
    assert "`proxy` scope" in response.json()["next_action"]
