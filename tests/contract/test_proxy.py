"""What reaches a service through the proxy, and what comes back."""

import gzip
from dataclasses import replace
from uuid import uuid4

import httpx
import pytest

from connected_services import wire
from connected_services.nyxid import errors
from connected_services.nyxid.proxy import send
from connected_services.proto.contracts_pb2 import ProxyRequest, ServiceInstance
from tests.contract.account import SITE, STORED_SECRET, proxy, refusal

EVERY_BYTE = bytes(range(256))


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_a_call_arrives_once_with_the_stored_credential(token, service, echo, method):
    assert proxy(token, service, "/items/1", method).status == 200

    request = echo.only_request
    assert (request.method, request.target) == (method, "/base/items/1")
    assert request.headers.get_all("authorization") == [f"Bearer {STORED_SECRET}"]
    # Not in the assertion, which would print the token.
    is_leaked = token.secret in str(request.headers)
    assert not is_leaked


def test_the_instance_id_picks_the_account(account, token, service, echo):
    other = account.connect(f"{echo.url}/other")

    assert refusal(proxy(token, replace(service, id=other.id))) == (400, 1000)
    assert refusal(proxy(token, replace(service, id=str(uuid4())))) == (404, 1003)
    assert proxy(token, service, "/x", query=f"_nyxid_via={other.id}").status == 200
    assert echo.only_request.target == "/base/x"


@pytest.mark.parametrize(
    ("sent", "arrives"),
    [
        ("/a%20b", "/a%20b"),
        ("/caf%C3%A9", "/caf%C3%A9"),
        ("/calls/CA1.json", "/calls/CA1.json"),
        ("/sheets/1:batchUpdate", "/sheets/1:batchUpdate"),
        ("/items/", "/items/"),
        ("", "/"),
        ("/%7Bid%7D%22%3C%3E%60", "/%7Bid%7D%22%3C%3E%60"),
        # NyxID decodes a path once, and encodes again only what a URL cannot hold.
        ("/a%40b%3Ac%2Bd%2Ce%3Bf%3Dg%26h", "/a@b:c+d,e;f=g&h"),
        ("/100%25", "/100%"),
        ("/a%2541", "/a%41"),
        ("/a%252541", "/a%2541"),
        ("/a%09b%0Ac", "/abc"),
        ("/%20a%20/b%20", "/%20a%20/b"),
        ("/items/%20", "/items/"),
    ],
)
def test_how_a_path_is_encoded_on_arrival(token, service, echo, sent, arrives):
    assert proxy(token, service, sent).status == 200

    assert echo.only_request.target == f"/base{arrives}"


@pytest.mark.parametrize(
    "path",
    [
        "/a/%2e%2e/b",
        "/a/%252e%252e/b",
        "/a//b",
        "/a%5Cb",
        "/a%3Fb",
        "/a%23b",
        "/a%00b",
        pytest.param("/a%2Fb", marks=pytest.mark.later("refuse an encoded slash")),
    ],
)
def test_a_path_that_could_leave_its_place_is_refused(token, service, echo, path):
    assert (refusal(proxy(token, service, path)), echo.received) == ((400, 1000), [])


@pytest.mark.parametrize("path", ["/", "/50%25", "/a%2541", "/a%3Bb%3Ac:d", "/a%20", "/%E6%96%87"])
def test_the_gateways_path_arrives_as_it_was_frozen(token, service, echo, path):
    instance = ServiceInstance(user_service_id=service.id, service_slug=service.slug)

    send(instance, ProxyRequest(method="GET", path=path), token, max_bytes=1024, timeout=20)

    assert echo.only_request.target.rstrip("/") == f"/base{path}".rstrip("/")


def test_a_slash_after_the_slug_is_not_the_services_root(token, service, echo):
    assert (refusal(proxy(token, service, "/")), echo.received) == ((400, 1000), [])


def test_a_path_that_is_not_utf_8_is_refused_without_an_envelope(token, service, echo):
    assert (refusal(proxy(token, service, "/a%FF")), echo.received) == ((400, None), [])


def test_a_query_arrives_as_it_was_sent(token, service, echo):
    query = "b=2&a=1&a=%2F%26+%20&page%5Bsize%5D=5&%24filter=x&empty=&bare"

    proxy(token, service, "/x", query=query)

    assert echo.only_request.target == f"/base/x?{query}"


OLD_HEADERS = """accept accept-language if-modified-since if-none-match if-range range user-agent
    x-correlation-id x-request-id x-amz-target x-goog-user-project x-openclaw-agent"""
LATER_HEADERS = """accept-profile content-profile git-protocol http-referer last-event-id prefer
    linkedin-version range-unit traceparent tracestate x-restli-protocol-version x-title x-trace-id
    x-openrouter-title"""


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(OLD_HEADERS, id="basic"),
        pytest.param(LATER_HEADERS, id="more", marks=pytest.mark.later("forward these headers")),
    ],
)
def test_the_headers_that_the_gateway_offers_are_forwarded(token, service, echo, names):
    sent = {name: f"value-of-{name}" for name in names.split()}
    assert all(map(wire.is_forwarded_header, sent))

    proxy(token, service, headers=sent)

    assert {name: echo.only_request.headers[name] for name in sent} == sent


@pytest.mark.later("forward Idempotency-Key")
def test_an_idempotency_key_is_forwarded_and_nothing_is_deduplicated(token, service, echo):
    for _ in range(2):
        proxy(token, service, "/x", "POST", headers={"idempotency-key": "once"})

    assert [request.headers["idempotency-key"] for request in echo.received] == ["once"] * 2


def test_the_headers_that_the_gateway_refuses_would_be_dropped(token, service, echo):
    sent = dict.fromkeys(["if-match", "if-unmodified-since", "notion-version", "cookie"], "a=1")
    assert not any(map(wire.is_forwarded_header, sent))

    assert proxy(token, service, headers=sent).status == 200

    assert [name for name in sent if name in echo.only_request.headers] == []


def test_paging_and_quota_headers_do_not_come_back(token, service, echo):
    kept = {"etag": '"1"', "content-disposition": "attachment; filename=a.csv"}
    kept["content-type"] = "text/csv; charset=latin-1"
    lost = dict.fromkeys(["link", "x-total-count", "x-ratelimit-remaining", "set-cookie"], "a=1")
    echo.reply(body=b"caf\xe9", headers={name.title(): v for name, v in (kept | lost).items()})

    answer = proxy(token, service)

    assert {name: answer.headers[name] for name in kept | lost if name in answer.headers} == kept
    assert answer.content == b"caf\xe9"


@pytest.mark.later("return Retry-After or Location")
def test_retry_after_comes_back_and_a_location_leads_through_the_proxy(token, service, echo):
    echo.reply(201, headers={"Retry-After": "7", "Location": f"{echo.url}/base/items/5"})

    answer = proxy(token, service, "/items", "POST")

    assert errors.retry_after(answer) == 7
    assert httpx.URL(answer.headers["location"]).path == f"/api/v1/proxy/s/{service.slug}/items/5"


BODIES = {
    "json": {"content": b'{"b": 1.000000000000000001,  "a": "\\u00e9"}'},
    "form": {"data": {"metadata[order]": "a b&c", "tag": ["1", "2"]}},
    "multipart": {"data": {"name": "é"}, "files": {"file": ("a.bin", EVERY_BYTE)}},
    "text": {"content": "a,b\r\né,2\r\n".encode(), "headers": {"content-type": "text/csv"}},
    # Over the 1 MiB that NyxID's own routes take.
    "large": {"files": {"file": ("a.bin", EVERY_BYTE * 4096 * 26)}},
}


@pytest.mark.parametrize("kind", BODIES)
def test_a_body_arrives_byte_for_byte(token, service, echo, kind):
    built = httpx.Request("POST", SITE, **BODIES[kind])
    body, content_type = built.read(), built.headers.get("content-type", "application/json")

    proxy(token, service, "/x", "POST", content=body, headers={"content-type": content_type})

    arrived = echo.only_request
    assert (arrived.headers["content-type"], arrived.body == body) == (content_type, True)


def test_a_delete_may_have_a_body(token, service, echo):
    proxy(token, service, "/x", "DELETE", content=b"[1]")

    assert echo.only_request.body == b"[1]"


def test_a_file_comes_back_byte_for_byte(token, service, echo):
    content = EVERY_BYTE * 8192
    echo.reply(body=content, headers={"Content-Type": "application/octet-stream"})

    assert proxy(token, service).content == content


def test_a_compressed_answer_is_passed_through(token, service, echo):
    echo.reply(body=gzip.compress(b"[1]"), headers={"Content-Encoding": "gzip"})

    answer = proxy(token, service)

    assert (answer.headers["content-encoding"], answer.json) == ("gzip", [1])


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [
        ("POST", 301, ("GET", b"")),
        ("POST", 302, ("GET", b"")),
        ("PUT", 302, ("PUT", b"[1]")),
        ("PUT", 303, ("GET", b"")),
        ("POST", 307, ("POST", b"[1]")),
        ("POST", 308, ("POST", b"[1]")),
    ],
)
def test_nyxid_follows_a_redirect_itself(token, service, echo, method, status, then):
    echo.reply(status, headers={"Location": "/base/moved"})

    assert proxy(token, service, "/x", method, content=b"[1]").status == 200

    _, second = echo.received
    assert (second.target, second.method, second.body) == ("/base/moved", *then)
    assert second.headers["authorization"] == f"Bearer {STORED_SECRET}"


@pytest.mark.parametrize(
    ("auth", "goes_along"),
    [({}, False), ({"auth_method": "header", "auth_key_name": "X-Service-Key"}, True)],
    ids=["bearer", "header"],
)
def test_only_a_bearer_credential_is_kept_from_a_redirect_to_another_origin(
    account, token, echo, elsewhere, auth, goes_along
):
    echo.reply(302, headers={"Location": elsewhere.url})

    assert proxy(token, account.connect(echo.url, **auth)).status == 200

    assert (STORED_SECRET in str(elsewhere.only_request.headers)) == goes_along


def test_endless_redirects_are_an_error_that_may_have_reached_the_service(token, service, echo):
    for _ in range(20):
        echo.reply(307, headers={"Location": "/base/again"})

    assert refusal(proxy(token, service, "/x", "POST")) == (500, 1006)
    assert len(echo.received) == 11


@pytest.mark.parametrize("status", [401, 404, 422, 429, 500, 503])
def test_a_services_error_is_relayed_untouched_and_not_retried(token, service, echo, status):
    echo.reply(status, {"message": "No."})

    answer = proxy(token, service, "/x", "POST")

    assert (answer.status, answer.json, len(echo.received)) == (status, {"message": "No."}, 1)
    assert errors.proxy_error(answer) is None


@pytest.mark.parametrize(
    "kind", ["key", pytest.param("token", marks=pytest.mark.later("mark what it relays"))]
)
def test_a_services_imitation_of_nyxids_error_is_told_apart(account, token, service, echo, kind):
    echo.reply(403, {"error": "forbidden", "error_code": 1002, "message": "Forbidden"})

    answer = proxy(account.key(service).credential if kind == "key" else token, service)

    assert (refusal(answer), errors.proxy_error(answer)) == ((403, 1002), None)


def test_a_write_that_gets_no_answer_is_sent_once_and_may_have_happened(token, service, echo):
    echo.hang_up()

    error = errors.proxy_error(proxy(token, service, "/x", "PUT", json={}))

    assert (error.code, error.may_have_reached_provider, len(echo.received)) == (1006, True, 1)


def test_nyxids_own_refusal_is_known_as_its_own_and_as_unsent(token, service):
    error = errors.proxy_error(proxy(token, service, "/a//b", "POST"))

    assert (error.code, error.may_have_reached_provider) == (1000, False)
