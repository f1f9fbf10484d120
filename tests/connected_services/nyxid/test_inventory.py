import pytest

from connected_services import limits
from tests.support.client import refusal
from tests.support.contracts import codes, ids, inventory, refused_unsent

ORG = {"type": "org", "org_id": "org-1", "role": "member"}


def test_a_restricted_key_sees_only_its_services(agent, sandbox, owner, tracker, echo):
    sandbox.service(owner, "notes")

    page = inventory(agent)

    assert (ids(page), page["diagnostics"]) == ([echo.id, tracker.id], [])
    assert tracker.catalog_id not in str(page)


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"is_active": False}, "SERVICE_DISABLED"),
        ({"service_type": "ssh"}, "SERVICE_NOT_HTTP"),
        ({"status": "expired"}, "SERVICE_CREDENTIAL_EXPIRED"),
        ({"status": "revoked"}, "SERVICE_CREDENTIAL_UNUSABLE"),
        ({"status": "pending_auth"}, "SERVICE_CREDENTIAL_UNUSABLE"),
        ({"credential_missing": True}, "SERVICE_CREDENTIAL_UNUSABLE"),
        ({"node_id": "n1", "node_status": "offline"}, "SERVICE_NODE_OFFLINE"),
        ({"execution_unavailable_reason": "The node is down"}, "SERVICE_NODE_OFFLINE"),
        ({"credential_source": ORG | {"allowed": False}}, "SERVICE_NOT_ALLOWED"),
        ({"credential_source": ORG}, "SERVICE_UNVERIFIED"),
        ({"node_id": "n1", "node_status": "unknown"}, "SERVICE_UNVERIFIED"),
        ({"status": "hibernating"}, "SERVICE_UNVERIFIED"),
        ({"status": {"odd": []}}, "SERVICE_UNVERIFIED"),
        ({"is_active": None}, "SERVICE_UNVERIFIED"),
        ({"service_type": None}, "SERVICE_UNVERIFIED"),
    ],
    ids=str,
)
def test_a_service_that_is_not_ready_is_explained_by_the_evidence(
    agent, tracker, echo, facts, code
):
    echo.update(key_entry=facts)

    page, response = inventory(agent), agent.read(echo)

    assert (ids(page), codes(page)) == ([tracker.id], [code])
    assert refused_unsent(response, echo) == (404, "operation_not_visible")
    assert codes(response.json()["details"]) == [code]


@pytest.mark.parametrize("twin", [{"slug": "other"}, {"status": "revoked"}, {"slug": None}])
def test_an_id_listed_with_conflicting_facts_is_dropped(agent, tracker, echo, twin):
    echo.update(listed_twice=twin)

    page = inventory(agent)

    assert (ids(page), codes(page)[0]) == ([tracker.id], "SERVICE_IDENTITY_CONFLICT")
    assert refused_unsent(agent.read(echo), echo) == (404, "operation_not_visible")


def test_an_exact_duplicate_is_listed_once(agent, tracker, echo):
    echo.update(listed_twice={})

    assert ids(inventory(agent)) == [echo.id, tracker.id]


@pytest.mark.parametrize(
    "flaw",
    [{"id": 7}, {"id": " x"}, {"slug": ".."}, {"slug": "a/b"}, {"credential_source": "x"}],
    ids=str,
)
def test_a_row_without_an_identity_is_dropped_alone(agent, tracker, echo, flaw):
    echo.update(key_entry=flaw)

    page = inventory(agent)

    assert (ids(page), codes(page)) == ([tracker.id], ["INVALID_SERVICE_IDENTITY"])


@pytest.mark.past_limit("LABEL_CHARS")
def test_a_label_is_one_short_printable_line(agent, echo):
    echo.update(key_entry={"label": "Work\n\x00\u202eaccount " + "x" * 500, "name": [1]})

    label = inventory(agent, service_ids=[echo.id])["instances"][0]["label"]

    assert (label[:14], len(label)) == ("Work account x", limits.LABEL_CHARS)


def test_a_restricted_token_is_narrowed_by_its_claims(api, sandbox, owner, tracker, echo):
    caller = api(sandbox.token(owner, services=[tracker]))

    page = inventory(caller)

    assert (ids(page), codes(page)) == ([tracker.id], ["SERVICE_NOT_ALLOWED"])
    assert echo.id not in str(page)
    assert inventory(caller, query=echo.slug)["diagnostics"][0]["user_service_id"] == echo.id
    assert refused_unsent(caller.read(echo), echo) == (404, "operation_not_visible")


def test_a_token_is_narrowed_by_its_nodes(api, sandbox, owner, tracker, echo):
    tracker.update(node_id="near", node_status="online")
    echo.update(node_id="far", node_status="online")
    claims = {"allow_all_nodes": False, "allowed_node_ids": ["near"]}

    assert ids(inventory(api(sandbox.token(owner, claims=claims)))) == [tracker.id]


def test_an_allowlist_that_is_not_a_list_allows_nothing(api, sandbox, owner, echo):
    token = sandbox.token(owner, claims={"allowed_service_ids": f"not-{echo.id}"})

    assert ids(inventory(api(token))) == []


def test_a_token_without_the_proxy_scope_is_told_so(api, sandbox, owner, echo):
    assert codes(inventory(api(sandbox.token(owner, scope="openid")))) == ["PROXY_SCOPE_MISSING"]


@pytest.mark.parametrize("asked", [{"query": "weather"}, {"service_ids": ["missing"]}])
def test_only_a_tokens_listing_proves_that_a_service_is_not_connected(agent, person, asked):
    assert codes(inventory(person, **asked)) == ["SERVICE_NOT_CONNECTED"]
    assert codes(inventory(agent, **asked)) == ["SERVICE_UNVERIFIED"]


def test_an_empty_inventory_says_why(api, sandbox, owner, person):
    assert codes(inventory(person)) == ["SERVICE_NOT_CONNECTED"]
    assert codes(inventory(api(sandbox.key(owner, services=[])))) == ["SERVICE_UNVERIFIED"]


def test_an_organisations_service_is_marked_and_follows_the_role(sandbox, owner, person):
    organisation = sandbox.organisation({owner: "member"}, name="Acme")
    sandbox.service(organisation)

    [listed] = inventory(person, query="ACME")["instances"]
    assert (listed["credential_source"], listed["organisation"]) == ("org", "Acme")

    owner.set_role(organisation, "viewer")
    assert codes(inventory(person)) == ["SERVICE_NOT_ALLOWED"]


@pytest.mark.past_limit("INVENTORY_PAGE")
def test_pages_cover_every_service_once(sandbox, owner, person, monkeypatch):
    monkeypatch.setattr(limits, "INVENTORY_PAGE", 2)
    connected = [sandbox.service(owner, "echo", slug=slug).id for slug in "abc"]

    first = inventory(person)
    second = inventory(person, cursor=first["next_cursor"])

    assert (ids(first), ids(second), second["next_cursor"]) == (connected[:2], connected[2:], None)


@pytest.mark.past_limit("DIAGNOSTICS")
def test_diagnostics_are_bounded_and_the_rest_counted(sandbox, owner, person):
    for _ in range(limits.DIAGNOSTICS + 2):
        sandbox.service(owner, "echo", status="expired")

    *shown, last = inventory(person)["diagnostics"]

    assert (len(shown), last["code"], last["count"]) == (limits.DIAGNOSTICS, "MORE_DIAGNOSTICS", 2)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"status": 500}, (502, "NYXID_SERVICE_INVENTORY_FAILED")),
        ({"status": 429}, (503, "NYXID_SERVICE_INVENTORY_FAILED")),
        ({"drop": True}, (503, "NYXID_SERVICE_INVENTORY_FAILED")),
        ({"text": "<html>"}, (502, "NYXID_SERVICE_INVENTORY_CONTRACT_INVALID")),
        ({"json": {"keys": None}}, (502, "NYXID_SERVICE_INVENTORY_CONTRACT_INVALID")),
    ],
    ids=str,
)
def test_a_failed_inventory_is_never_an_empty_one(agent, sandbox, owner, echo, fault, expected):
    sandbox.fault(owner, "/keys", times=None, **fault)

    assert refusal(agent.tool("service_inventory")) == expected
    assert refused_unsent(agent.read(echo), echo) == expected
