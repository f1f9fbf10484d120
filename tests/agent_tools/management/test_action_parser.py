import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_tools.management import approvals, services
from connected_services.proto.contracts_pb2 import DESTRUCTIVE, READ_ONLY, WRITE
from tests.support.client import refusal

RISKS = {
    "nyxid_services": {
        READ_ONLY: "list show",
        WRITE: "create update route",
        DESTRUCTIVE: "delete rotate_credential",
    },
    "nyxid_approvals": {
        READ_ONLY: "list show configs grants",
        WRITE: "enable",
        DESTRUCTIVE: "approve reject deny revoke_grant disable set_config",
    },
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def offered(client, tool_set):
    return {tool["name"]: tool for tool in client.get(f"/api/tools/{tool_set}").json()["tools"]}


@pytest.mark.parametrize("tool", [services.TOOL, approvals.TOOL], ids=lambda tool: tool.name)
def test_each_schema_offers_exactly_the_actions_that_are_classified(person, tool):
    risks = {name: risk for risk, names in RISKS[tool.name].items() for name in names.split()}
    full, reduced = (offered(person, name)[tool.name] for name in ("management", "assistant"))

    listed = full["input_schema"]["properties"]["action"]["enum"]
    assert {name: tool.classify({"action": name}) for name in listed} == risks
    reads = reduced["input_schema"]["properties"]
    assert reads["action"]["enum"] == RISKS[tool.name][READ_ONLY].split()
    assert "credential" not in reads
    assert (full["read_only"], reduced["read_only"]) == (False, True)


@given(JSON.filter(lambda value: value not in " ".join(RISKS["nyxid_services"].values()).split()))
def test_whatever_is_not_an_action_is_destructive(value):
    assert services.TOOL.classify({"action": value}) == DESTRUCTIVE
    assert services.TOOL.classify([value]) == DESTRUCTIVE


@pytest.mark.parametrize("tool", RISKS)
def test_a_malformed_action_makes_no_request(person, traffic, tool):
    actions = ["", " ", "List", "list ", "purge", 7, True, None, ["list"], {"action": "list"}]
    path = f"/api/tools/management/{tool}"

    for arguments in [*({"action": action} for action in actions), [], ["list"], "list", 7]:
        response = person.post(path, json=arguments)
        assert refusal(response) == (400, "invalid_action"), arguments
        assert response.json()["details"] == {"risk": "destructive"}
    cut = person.post(path, content='{"action": "li', headers={"Content-Type": "application/json"})

    assert cut.status_code == 400
    assert traffic() == []


def test_an_object_without_an_action_lists(person, tracker):
    listed = person.post("/api/tools/assistant/nyxid_services", json={}).json()

    assert [row["user_service_id"] for row in listed["services"]] == [tracker.id]


def test_the_assistant_cannot_mutate_even_for_a_person(assist, tracker, traffic):
    assert refusal(assist("delete", id=tracker.id)) == (400, "invalid_action")
    assert refusal(assist("disable", "approvals")) == (400, "invalid_action")
    assert traffic() == []


def test_bad_arguments_are_named_and_make_no_request(manage, traffic):
    cases = [
        ("show", {}, "`id`"),
        ("show", {"id": "../api-keys"}, "`id`"),
        ("list", {"label": "x"}, "`label`"),
        ("list", {"cursor": "2"}, "`cursor`"),
        ("delete", {"id": "a", "credential": "x"}, "`credential`"),
        ("update", {"id": "a"}, "`label`"),
        ("update", {"id": "a", "active": "no"}, "`active`"),
        ("update", {"id": "a", "label": " \n"}, "`label`"),
        ("update", {"id": "a", "endpoint_url": "https://good.test@bad.test"}, "`endpoint_url`"),
        ("update", {"id": "a", "endpoint_url": "https://a.test/?key=1"}, "`endpoint_url`"),
        ("update", {"id": "a", "endpoint_url": "https://good.test:bad.test"}, "`endpoint_url`"),
        ("update", {"id": "a", "endpoint_url": "file:///data"}, "`endpoint_url`"),
        ("route", {"id": "a"}, "`direct: true`"),
        ("route", {"id": "a", "node_id": "n", "direct": True}, "`direct: true`"),
        ("rotate_credential", {"id": "a", "credential": " "}, "`credential`"),
    ]
    for action, arguments, named in cases:
        response = manage(action, **arguments)
        assert refusal(response) == (400, "invalid_arguments"), (action, arguments)
        assert named in response.json()["message"]

    assert traffic() == []


def test_management_takes_only_a_persons_token(api, sandbox, owner, manage, tracker, traffic):
    credentials = [
        sandbox.key(owner),
        sandbox.token(owner, client_id="some-mcp-host"),
        *(sandbox.token(owner, kind) for kind in ("delegation", "relay", "service_account")),
    ]
    for client in map(api, credentials):
        assert refusal(manage("delete", by=client, id=tracker.id)) == (403, "PERSON_REQUIRED")
        assert refusal(client.get("/api/tools/management")) == (403, "PERSON_REQUIRED")

    assert traffic() == []
