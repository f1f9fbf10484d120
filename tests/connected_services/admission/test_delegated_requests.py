import json

import pytest

from connected_services import limits
from connected_services.models import AuditEvent
from tests.support.client import outcome
from tests.support.contracts import refused_unsent

RAW = "raw_request_invalid"
FORBIDDEN = "NYXID_OPERATION_HEADER_FORBIDDEN"
INVALID = "NYXID_OPERATION_HEADER_INVALID"


def test_a_service_needs_no_spec_catalog_entry_or_skill(api, sandbox, owner):
    notes = sandbox.service(owner, "notes", catalog_entry={"service_id": "unlisted"})
    agent = api(sandbox.key(owner, services=[notes]))

    receipt = agent.write(notes, "Milk", "/notes").json()
    projection = agent.read(notes, f"/notes/{receipt['resource_id']}").json()

    assert outcome(receipt) == ("success", "applied")
    assert "Milk" not in str(receipt)
    assert projection["data"]["title"] == "Milk"
    assert sandbox.nyxid_requests(owner, "/mcp/config") == []


def test_both_modes_send_the_same_request_and_are_audited_alike(agent, owner, tracker):
    typed = agent.typed(tracker, "list_issues", {"query": {"state": "open", "limit": 5}}).json()
    delegated = agent.read(tracker, query={"limit": "5", "state": "open"}).json()

    first, second = tracker.proxy_requests()
    assert [first[part] for part in ("path", "query", "via", "headers")] == [
        second[part] for part in ("path", "query", "via", "headers")
    ]
    assert [call["provenance"]["mode"] for call in (typed, delegated)] == ["typed", "delegated"]
    events = AuditEvent.objects.filter(owner=owner.id, outcome="success")
    assert {str(event.call_id) for event in events} == {typed["call_id"], delegated["call_id"]}
    assert len({event.digest for event in events}) == 1


def test_a_rule_binds_both_modes(agent, person, tracker):
    person.add_rule("deny", methods=["POST"], path_pattern="/issues")
    typed = agent.typed(tracker, "create_issue", {"body": {"title": "x"}})

    for response in (typed, agent.write(tracker), agent.write(tracker, path="%69ssues")):
        assert refused_unsent(response, tracker) == (403, "POLICY_DENIED")


def test_a_service_outside_the_keys_allowlist_is_never_tried(agent, sandbox, owner):
    notes = sandbox.service(owner, "notes")

    assert refused_unsent(agent.read(notes), notes) == (404, "operation_not_visible")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("issues", "/issues"),
        ("/issues/", "/issues/"),
        ("/a//b", "/a/b"),
        ("/v1/files:batchGet/@me", "/v1/files:batchGet/@me"),
        ("/50%", "/50%25"),
        ("/a b/a%20b", "/a%20b/a%20b"),
        ("/文", "/%E6%96%87"),
        ("/a;b", "/a%3Bb"),
        ("/compare/main...next", "/compare/main...next"),
    ],
)
def test_a_path_is_encoded_once(agent, echo, written, sent):
    assert agent.read(echo, written).json()["data"]["path"] == sent


def test_a_path_that_could_leave_the_service_is_refused(agent, echo):
    for path in [
        *("https://other.example.test/x", "HTTP:/x", "//other.example.test/x", "", "/", " "),
        *("../../admin", "/a/./b", "/a/..", "/%2e%2E/x", "/%252e%252e/x", "/..;/x", "/.. /x"),
        *("/a%2Fb", "/a\\b", "/a%5cb", "/a%00", "/a\r\nHost: x", "/a?x=1", "/a#b", "/a%3Fx"),
        "/" + "a" * limits.PATH_CHARS,
    ]:
        response = agent.read(echo, path)
        assert refused_unsent(response, echo) == (400, RAW), path
        assert response.json()["details"]["argument"] == "relative_path"


def test_query_values_keep_their_meaning(agent, echo):
    query = {"tags": ["red", "blue"], "q": "a&b=c +", "on": True, "n": 2.0, "no": None, "e": ""}

    sent = agent.read(echo, query=query).json()["data"]["query"]

    assert sent == "e=&n=2&on=true&q=a%26b%3Dc%20%2B&tags=red&tags=blue"


@pytest.mark.parametrize(
    ("query", "suffix"),
    [
        ({"_nyxid_via": "other"}, "FORBIDDEN"),
        ({"%5FNyxID_x": "1"}, "FORBIDDEN"),
        ({"_method": "DELETE"}, "FORBIDDEN"),
        ({"filter": {"state": "open"}}, "INVALID"),
        ({"ids": [[1]]}, "INVALID"),
        ({"q": "x" * limits.QUERY_CHARS}, "INVALID"),
    ],
)
def test_a_query_that_cannot_be_sent_is_refused(agent, echo, query, suffix):
    code = f"NYXID_OPERATION_QUERY_PARAMETER_{suffix}"

    assert refused_unsent(agent.read(echo, query=query), echo) == (400, code)


@pytest.mark.past_limit("HEADER_COUNT")
def test_a_header_that_is_not_the_callers_to_send_is_refused(agent, echo):
    for headers, code in [
        *(({name: "x"}, RAW) for name in ("Authorization", "cookie", "X-Goog-Api-Key")),
        *(({name: "x"}, FORBIDDEN) for name in ("Host", "X-NyxID-User-Id", "Idempotency-Key")),
        ({"X-HTTP-Method-Override": "DELETE"}, FORBIDDEN),
        ({"Accept\r\nHost": "x"}, FORBIDDEN),
        ({"Accept": "a\r\nHost: x"}, INVALID),
        ({"Accept": "é"}, INVALID),
        ({"Accept": "a", "accept": "b"}, INVALID),
        ({"Content-Type": "text/plain, text/csv"}, INVALID),
        ({f"x-goog-{n}": "x" for n in range(limits.HEADER_COUNT + 1)}, INVALID),
        ({"If-Match": '"v1"'}, "HEADER_NOT_FORWARDED"),
        ({"X-GitHub-Api-Version": "1"}, "HEADER_NOT_FORWARDED"),
    ]:
        assert refused_unsent(agent.read(echo, headers=headers), echo) == (400, code), headers


def test_the_extra_setting_admits_a_header_but_never_a_credential(agent, echo, settings):
    settings.NYXID_EXTRA_FORWARDED_HEADERS = {"if-match", "authorization", "host"}

    for name in ("Authorization", "Host"):
        assert refused_unsent(agent.read(echo, headers={name: "x"}), echo)[0] == 400
    agent.read(echo, headers={"If-Match": '"v1"'})
    assert "if-match" in echo.proxy_requests()[0]["header_names"]


def test_a_user_agent_is_always_sent(agent, echo):
    agent.read(echo)
    agent.write(echo)
    agent.read(echo, headers={"User-Agent": "mine/1"})

    products = [request["headers"]["user-agent"].split("/")[0] for request in echo.requests()]
    assert products == ["aevatar-connect", "aevatar-connect", "mine"]


@pytest.mark.parametrize("body", [{"id": 2**63, "note": "文", "gone": None}, [], "text", 0, False])
def test_any_json_body_arrives_unchanged(agent, echo, body):
    agent.until(agent.write(echo, body=body).json())

    [request] = echo.requests()
    assert repr(json.loads(request["body"])) == repr(body)


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ({"method": "TRACE", "relative_path": "/a"}, RAW, "`method`"),
        ({"method": "GET", "relative_path": "/a", "body": {"a": 1}}, RAW, "`body`"),
        ({"method": "GET"}, "invalid_arguments", "`relative_path`"),
        ({"method": "GET", "operation_arguments": {}}, "invalid_arguments", "needs `operation_id`"),
        ({"url": "https://other.example.test"}, "invalid_arguments", "`url`"),
        (
            {"method": "PUT", "relative_path": "/a", "select": "id"},
            "invalid_arguments",
            "for reads",
        ),
    ],
)
def test_a_malformed_call_is_told_what_to_change(agent, echo, arguments, code, named):
    response = agent.invoke(echo, **arguments)

    assert refused_unsent(response, echo) == (400, code)
    assert named in response.json()["message"]
