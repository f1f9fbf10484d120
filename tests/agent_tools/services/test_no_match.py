"""When no connection fits: related ones are diagnosed, and only then new ones are offered."""

import pytest

from tests.support.client import outcome


def ask(client, query, **arguments):
    return client.tool("service_inventory", {"query": query, **arguments}).raise_for_status().json()


def codes(result):
    return [diagnostic["code"] for diagnostic in result["diagnostics"]]


def test_a_service_that_is_not_connected_comes_with_the_link_to_connect_it(
    person, tracker, settings
):
    settings.NYXID_CONSOLE_URL = "https://nyxid.example"

    result = ask(person, "Google Calendar")

    assert result["instances"] == []
    assert codes(result) == ["SERVICE_NOT_CONNECTED", "SERVICE_CAN_BE_CONNECTED"]
    assert result["diagnostics"][1]["connect_url"] == (
        "https://nyxid.example/keys?tab=services&action=add-service&slug=api-google-calendar"
    )


@pytest.mark.parametrize(
    ("query", "slugs"),
    [
        ("google", ["api-google-calendar", "api-google-drive"]),
        ("my Google drive API", ["api-google-drive"]),
        ("pull requests", ["api-github"]),
        ("my pull request", ["api-github"]),
        ("GitHub", ["api-github"]),
        ("the weather api", []),
        ("and", []),
    ],
)
def test_only_the_closest_entries_are_offered(person, query, slugs):
    offered = [each.get("catalog_slug") for each in ask(person, query)["diagnostics"][1:]]

    assert offered == slugs


def test_a_small_word_relates_nothing(person, sandbox, owner):
    sandbox.service(owner, "echo", label="My text to speech")

    assert codes(ask(person, "post to my slack")) == [
        "SERVICE_NOT_CONNECTED",
        "SERVICE_CAN_BE_CONNECTED",
    ]


@pytest.mark.parametrize(
    ("query", "is_partial"),
    [("google sheets", True), ("google", False), ("save it in google drive", False)],
)
def test_an_offer_that_fits_only_part_of_the_query_says_so(person, query, is_partial):
    offer = ask(person, query)["diagnostics"][-1]

    assert "Google Drive" in offer["message"]
    assert ("only part of the query" in offer["message"]) is is_partial


def test_an_unreadable_connection_might_be_the_one_that_is_offered(person, echo):
    echo.update(key_entry={"slug": None})

    absent, offer, _ = ask(person, "slack")["diagnostics"]

    assert absent["code"] == "SERVICE_UNVERIFIED"
    assert "If they have connected it" in offer["next_action"]


def test_a_key_is_not_told_that_what_it_cannot_see_is_not_connected(agent, sandbox, owner):
    hidden = sandbox.service(owner, "echo", catalog_slug="api-google-drive", label="Drive")

    result = ask(agent, "drive")

    assert codes(result) == ["SERVICE_UNVERIFIED", "SERVICE_CAN_BE_CONNECTED"]
    assert "need only allow this credential" in result["diagnostics"][1]["next_action"]
    assert hidden.id not in str(result)


def test_related_connections_come_first_and_are_not_offered_again(person, sandbox, owner, tracker):
    drive = sandbox.service(owner, "echo", catalog_slug="api-google-drive", label="Drive")
    tracker.update(status="expired")

    result = ask(person, "google sheets")

    assert [
        (d["code"], d.get("user_service_id") or d["catalog_slug"]) for d in result["diagnostics"]
    ] == [
        ("SERVICE_RELATED", drive.id),
        ("SERVICE_CAN_BE_CONNECTED", "api-google-calendar"),
    ]
    assert codes(ask(person, "tracker tickets"))[0] == "SERVICE_CREDENTIAL_EXPIRED"


def test_the_public_catalog_is_read_only_when_nothing_matches(
    person, sandbox, owner, tracker, echo
):
    echo.update(status="expired")

    assert ask(person, "tracker")["instances"]
    assert ask(person, "")["instances"]
    assert codes(ask(person, "echo")) == ["SERVICE_CREDENTIAL_EXPIRED"]
    assert not ask(person, "slack", service_ids=[tracker.id])["instances"]
    assert sandbox.nyxid_requests(owner, "/catalog") == []

    ask(person, "slack")
    assert len(sandbox.nyxid_requests(owner, "/catalog")) == 1


@pytest.mark.parametrize("fault", [{"status": 500}, {"status": 200, "json": {"entries": 1}}])
def test_a_failed_look_is_not_an_empty_one(person, sandbox, owner, fault):
    sandbox.fault(owner, "/catalog", **fault)

    assert codes(ask(person, "slack")) == [
        "SERVICE_NOT_CONNECTED",
        "NYXID_PUBLIC_CATALOG_UNAVAILABLE",
    ]


def test_granted_scopes_are_shown_for_a_service_that_is_asked_about(agent, echo):
    echo.update(key_entry={"granted_scopes": ["files.read", 7]})

    (named,) = ask(agent, "", service_ids=[echo.id])["instances"]

    assert named["granted_scopes"] == ["files.read"]
    assert "granted_scopes" not in ask(agent, "echo")["instances"][0]


SCOPE = ("NYXID_PROXY_FORBIDDEN_SCOPE", "reconnect it in NyxID with that scope")
RESOURCE = ("NYXID_PROXY_FORBIDDEN_RESOURCE", "Reconnecting will not help")
UNKNOWN = ("NYXID_PROXY_FORBIDDEN", "unverified")


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (403, {"error": "insufficient_scope"}, SCOPE),
        (403, {"error": {"details": [{"reason": "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}]}}, SCOPE),
        (400, {"code": 99991679, "msg": "Unauthorized"}, SCOPE),
        (403, {"error": {"errors": [{"reason": "insufficientFilePermissions"}]}}, RESOURCE),
        (403, {"message": "insufficient_scope, or no permission"}, UNKNOWN),
        (403, {"error": "insufficient_scope", "reason": "requiredAccessLevel"}, UNKNOWN),
        (403, [["error"]], UNKNOWN),
    ],
)
def test_a_missing_scope_is_told_from_one_resource_only_on_evidence(
    agent, echo, status, body, expected
):
    echo.fault(times=2, respond={"status": status, "json": body})
    code, advice = expected

    read, written = agent.read(echo).json(), agent.write(echo).json()

    assert outcome(written) == ("error", "not_applied")
    assert read["error_code"] == written["error_code"] == code
    assert advice in read["next_action"]
    assert len(echo.proxy_requests()) == 2


def test_a_missing_scope_inside_a_200_is_told_too(agent, echo):
    echo.update(catalog_slug="api-slack")
    echo.fault(respond={"json": {"ok": False, "error": "missing_scope", "needed": "chat:write"}})

    assert agent.write(echo, path="/chat.postMessage").json()["error_code"] == SCOPE[0]
