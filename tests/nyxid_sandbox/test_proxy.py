import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nyxid_sandbox.proxy.target import Target


def refusal(response):
    assert "x-request-id" not in response.headers
    assert "x-nyxid-agent-id" not in response.headers
    return response.status_code, response.json()["error_code"]


def test_a_query_arrives_without_any_via(wire, key, echo):
    query = f"tag=a%20b&_nyxid_via={echo.id}&tag=c+d&%5Fnyxid_via=other"

    seen = wire.call(key, f"/api/v1/proxy/s/{echo.slug}/a%20?{query}").json()

    assert (seen["path"], seen["query"]) == ("/a%20", "tag=a%20b&tag=c+d")


@pytest.mark.parametrize(
    "path", ["/a//b", "//a", "/%2e%2e/a", "/a/%252E", "/a%2Fb", "/a%5Cb", "/%00", "/%3F", "/%2523"]
)
def test_a_bad_path_is_refused(wire, key, echo, path):
    response = wire.proxy(key, echo, path)

    assert refusal(response) == (400, 1000)
    assert response.json()["message"] == "Bad request: Invalid proxy path"
    assert echo.requests() == []


@given(st.text("ab./\\?#\0 é", min_size=1, max_size=4), st.integers(1, 5))
def test_a_segment_is_judged_alike_however_often_it_is_encoded(segment, times):
    encoded = segment
    for _ in range(times):
        encoded = quote(encoded, safe="").replace(".", "%2e")
    harmless = segment not in (".", "..") and set(segment).isdisjoint("/\\?#\0")

    assert Target.parse(f"/api/v1/proxy/s/slug/x/{encoded}/y").has_valid_path() == harmless


def test_only_listed_request_headers_are_forwarded(wire, key, echo):
    headers = {"If-Match": "1", "Idempotency-Key": "k", "X-Amz-Date": "now", "Cookie": "a=b"}

    seen = wire.proxy(key, echo, "/x", headers=headers).json()["headers"]

    assert seen.keys() - {"accept", "accept-encoding", "user-agent"} == {
        "idempotency-key",
        "x-amz-date",
    }


def test_only_listed_response_headers_are_returned(wire, key, echo):
    headers = {"ETag": "1", "Link": "<a>", "Location": "/things/1"}
    outside = {"Content-Location": "https://other.example.test/1"}
    echo.fault(respond={"status": 201, "headers": headers | outside})

    returned = wire.proxy(key, echo, "/things", "POST", headers={"X-Request-Id": "mine"}).headers

    assert (returned["etag"], returned["x-request-id"]) == ("1", "mine")
    assert returned["location"] == f"/api/v1/proxy/s/{echo.slug}/things/1"
    assert "x-nyxid-agent-id" in returned
    assert not {"link", "content-location"} & set(returned)


def test_via_refusals(sandbox, wire, owner, key, tracker, echo):
    def call(slug, via):
        return refusal(wire.call(key, f"/api/v1/proxy/s/{slug}/x?_nyxid_via={via}"))

    foreign, unlisted = sandbox.service(sandbox.user()), sandbox.service(owner)

    assert call(tracker.slug, tracker.catalog_id) == (404, 1003)
    assert call(tracker.slug, echo.id) == (400, 1000)
    assert call(foreign.slug, foreign.id) == (403, 8103)
    assert call(unlisted.slug, unlisted.id) == (403, 9000)


@pytest.mark.parametrize(
    ("facts", "expected", "text"),
    [
        ({"is_active": False}, (404, 1003), "Not found"),
        ({"status": "expired"}, (400, 1000), "API key is expired"),
        ({"status": "pending_auth"}, (400, 1000), "OAuth connection is not complete"),
        ({"credential_missing": True}, (400, 1000), "No credential stored"),
        ({"node_id": "n", "node_status": "offline"}, (503, 8001), "no dispatchable node"),
    ],
)
def test_the_proxy_obeys_the_inventorys_facts(sandbox, wire, key, echo, facts, expected, text):
    echo.update(**facts)

    response = wire.proxy(key, echo, "/x")

    assert refusal(response) == expected
    assert text in response.json()["message"]
    assert echo.requests() == []
    [entry] = echo.proxy_requests()
    assert (entry["error_code"], entry["credential"]) == (expected[1], sandbox.fingerprint(key))
    assert key not in str(entry)


@pytest.mark.parametrize(("status", "method", "body"), [(303, "GET", ""), (307, "POST", "x")])
def test_redirects_are_followed(wire, key, echo, status, method, body):
    echo.fault(respond={"status": status, "headers": {"Location": "/moved"}})

    seen = wire.proxy(key, echo, "/old", "POST", content="x").json()

    assert (seen["method"], seen["path"], seen["body"]) == (method, "/moved", body)


def test_a_broken_connection_to_the_provider_is_1006_and_not_retried(
    sandbox, wire, owner, start_api
):
    api = start_api()
    service = sandbox.service(owner, base_url=api.url)

    assert refusal(wire.proxy(sandbox.key(owner), service, "/hang-up", "PUT")) == (500, 1006)
    assert len(api.seen) == 1


def test_an_approved_call_is_held_and_then_proceeds(wire, key, echo):
    echo.require_approval(after=0.2)
    started = time.monotonic()

    assert wire.proxy(key, echo, "/x", "POST").status_code == 200
    assert time.monotonic() - started >= 0.19


@pytest.mark.parametrize(
    ("outcome", "status"),
    [("rejected", "rejected"), ("expired", "expired"), ("timed_out", "unavailable")],
)
def test_a_failed_approval_is_final(wire, key, echo, outcome, status):
    echo.require_approval(outcome)

    response = wire.proxy(key, echo, "/x", "POST")

    assert refusal(response) == (403, 7001)
    assert response.json()["details"]["status"] == status
    assert echo.requests() == []


def test_rate_limiting_can_be_turned_on(wire, owner, key, echo):
    owner.limit_rate(per_second=0, burst=2)

    responses = [wire.proxy(key, echo, "/x") for _ in range(3)]

    assert [each.status_code for each in responses] == [200, 200, 429]
    assert responses[-1].headers["retry-after"] == "1"
