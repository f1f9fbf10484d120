"""What a caller sends and gets, and what NyxID sends."""

import json

import pytest
from django.core.exceptions import ValidationError

from agent_tools.limits import CONTENDERS, LEADING_PLACES
from approvals import limits as approval_limits
from connected_services import expressions, limits
from connected_services.models import OperationProfile
from connected_services.models.profile import validate_path_pattern
from foundation.limits import IDENTIFIER_CHARS
from tests.support.client import refusal
from tests.support.contracts import codes, endpoint, inventory, names, probe, search
from tests.support.studio import ok
from workflows import limits as workflow_limits


def at_and_past(limit, send):
    return send(limit).status_code, send(limit + 1).status_code


@pytest.mark.past_limit("IDENTIFIER_CHARS", "HEADER_VALUE_CHARS", "PATH_CHARS", "QUERY_CHARS")
def test_each_part_of_a_request_may_reach_its_limit(agent, echo):
    def read(**arguments):
        return agent.read(echo, dry_run=True, **arguments)

    for limit, send in [
        (IDENTIFIER_CHARS, lambda size: agent.read(echo, idempotency_key="k" * size)),
        (limits.HEADER_VALUE_CHARS, lambda size: read(headers={"Accept": "a" * size})),
        (limits.PATH_CHARS, lambda size: read(path="/".ljust(size, "a"))),
        (limits.QUERY_CHARS, lambda size: read(query={"q": "a" * (size - len("q="))})),
    ]:
        assert at_and_past(limit, send) == (200, 400), limit


@pytest.mark.past_limit("SEARCH_QUERY_CHARS")
def test_a_search_may_reach_its_limit(agent):
    def send(size):
        return agent.tool("search_operations", {"query": "a" * size})

    assert at_and_past(limits.SEARCH_QUERY_CHARS, send) == (200, 400)


@pytest.mark.past_limit("EXPRESSION_GROWTH")
def test_a_select_may_copy_its_input_only_so_often():
    expressions.check(f"[{','.join('@' * limits.EXPRESSION_GROWTH)}]")

    with pytest.raises(expressions.ExpressionError, match="copy its input"):
        expressions.check(f"[{','.join('@' * (limits.EXPRESSION_GROWTH + 1))}]")


@pytest.mark.past_limit("IDENTITY_BYTES", "INVENTORY_BYTES", "CATALOG_BYTES")
@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/oauth/userinfo", limits.IDENTITY_BYTES),
        ("/keys", limits.INVENTORY_BYTES),
        ("/mcp/config", limits.CATALOG_BYTES),
    ],
)
def test_a_document_of_nyxids_is_not_read_past_its_limit(agent, sandbox, owner, echo, path, limit):
    sandbox.fault(owner, path, status=200, text="{}".ljust(limit + 1))

    response = probe(agent, echo)

    assert refusal(response)[0] == 502
    assert f"larger than {limit} bytes" in response.json()["message"]


@pytest.mark.past_limit("RESPONSE_BYTES")
def test_an_answer_may_reach_its_limit(agent, echo):
    def status_at(size):
        echo.fault(respond={"status": 200, "text": "[1]".ljust(size)})
        return ok(agent.read(echo, select="length(@)"))["status"]

    assert status_at(limits.RESPONSE_BYTES) == "succeeded"
    assert status_at(limits.RESPONSE_BYTES + 1) == "retry_required"


@pytest.mark.past_limit("SCHEMA_DEPTH")
def test_an_operation_whose_schema_is_too_deep_is_left_out(agent, echo):
    def posting(name, depth):
        return endpoint(
            name, "POST", body=json.loads('{"items":' * (depth - 1) + "{}" + "}" * (depth - 1))
        )

    depth = limits.SCHEMA_DEPTH
    echo.update(endpoints=[posting("deepest", depth), posting("deeper", depth + 1)])

    page = search(agent, user_service_id=echo.id)

    assert (names(page), len(codes(page))) == (["deepest"], 1)


@pytest.mark.past_limit("MESSAGE_CHARS")
def test_a_services_message_is_cut(agent, echo):
    echo.fault(respond={"status": 422, "json": {"message": "§" * (limits.MESSAGE_CHARS + 1)}})

    assert f" {'§' * (limits.MESSAGE_CHARS - 1)}…" in f" {agent.write(echo).text}".replace('"', " ")


@pytest.mark.past_limit("SUMMARY_CHARS", "DESCRIPTION_CHARS")
def test_a_catalogs_prose_is_cut(agent, echo):
    echo.update(endpoints=[endpoint(description="a" * (limits.DESCRIPTION_CHARS + 1))])
    asked = {"user_service_id": echo.id}

    (found,) = search(agent, **asked)["operations"]
    described = ok(agent.tool("describe_operation", asked | {"operation_id": "op-probe"}))

    assert len(found["summary"]) == limits.SUMMARY_CHARS
    assert len(described["description"]) == limits.DESCRIPTION_CHARS


@pytest.mark.past_limit(
    "SEARCH_PAGE", "LISTING_PAGE", "CAPABILITIES", "CONTENDERS", "LEADING_PLACES"
)
def test_a_long_list_of_operations_comes_in_parts(agent, echo):
    count = max(workflow_limits.CAPABILITIES, CONTENDERS, LEADING_PLACES) + 1
    echo.update(endpoints=[endpoint(f"zebra_{n}", path=f"/zebra/{n}") for n in range(count)])
    listing = "/api/tools/studio/list_external_workflow_capabilities"

    first = search(agent, query="zebra")
    second = search(agent, query="zebra", cursor=first["next_cursor"], limit=50)
    third = search(agent, query="zebra", cursor=second["next_cursor"], limit=50)
    capabilities = ok(agent.post(listing, json={"query": "zebra"}))

    assert len(names(first)) == limits.SEARCH_PAGE
    assert len(names(search(agent))) == limits.LISTING_PAGE
    assert len({*names(first), *names(second), *names(third)}) == count
    assert (capabilities["count"], capabilities["total"]) == (workflow_limits.CAPABILITIES, count)


@pytest.mark.past_limit("SUGGESTIONS")
def test_only_a_few_services_are_suggested(person, sandbox, owner):
    too_many = range(limits.SUGGESTIONS + 1)
    for n in too_many:
        sandbox.service(owner, "echo", slug=f"zebra-{n}")
    entries = [{"slug": f"crossing-{n}", "name": "Zebra crossing"} for n in too_many]
    sandbox.fault(owner, "/catalog", status=200, json={"entries": entries})

    found = codes(inventory(person, query="zebra crossing"))

    assert found.count("SERVICE_RELATED") == limits.SUGGESTIONS
    assert found.count("SERVICE_CAN_BE_CONNECTED") == limits.SUGGESTIONS


@pytest.mark.past_limit("PROFILE_WILDCARDS")
def test_a_profiles_path_has_few_wildcards():
    validate_path_pattern("/*" * limits.PROFILE_WILDCARDS)

    with pytest.raises(ValidationError, match="wildcards"):
        validate_path_pattern("/*" * (limits.PROFILE_WILDCARDS + 1))


@pytest.mark.past_limit("PROFILES_PER_OWNER")
def test_a_person_has_only_so_many_profiles(visit, owner):
    mine, me = OperationProfile.objects.filter(owner=owner.id), visit(owner)
    mine.bulk_create(OperationProfile(owner=owner.id) for _ in range(limits.PROFILES_PER_OWNER - 1))

    def submit(page):
        url = f"/admin/connected_services/operationprofile/{page}/"
        return me.post(url, data={"name": "Mine", "whose": "mine", "path": "*"})

    assert submit("add").is_redirect
    assert f"at most {limits.PROFILES_PER_OWNER}" in submit("add").text
    assert submit(f"{mine.first().pk}/change").is_redirect
    assert mine.count() == limits.PROFILES_PER_OWNER


@pytest.mark.past_limit("REASON_CHARS", "DECIDED_AT_ONCE")
def test_a_decision_may_reach_its_limits(agent, person, echo):
    asked = ok(agent.invoke(echo, method="DELETE", relative_path="/1", wait=0))

    def decide(count=1, chars=0):
        ids = [asked["approval_request_id"]] * count
        body = {"approved": False, "ids": ids, "reason": "n" * chars}
        return person.post("/api/approvals/decide", json=body).status_code

    assert decide(count=approval_limits.DECIDED_AT_ONCE + 1) == 400
    assert decide(chars=approval_limits.REASON_CHARS + 1) == 400
    assert decide(approval_limits.DECIDED_AT_ONCE, approval_limits.REASON_CHARS) == 200
