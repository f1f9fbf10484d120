import hashlib
import time

import pytest

from nyxid_sandbox.app import MAX_REQUEST_BYTES
from nyxid_sandbox.rate_limit import ServerRateLimit
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Sandbox.start(tmp_path_factory.mktemp("limited")) as sandbox:
        yield sandbox


def test_one_bucket_serves_every_caller_and_route_but_the_public_documents(own, wire_to):
    first, second = own.key(own.user()), own.key(own.user())
    own.limit_rate(per_second=0, burst=2)

    with wire_to(own) as wire:
        assert [wire.call(first, "/api/v1/keys").status_code for _ in range(2)] == [200, 200]
        refused = [wire.call(second, "/api/v1/keys"), wire.post("/oauth/token"), wire.get("/none")]
        assert wire.get("/.well-known/jwks.json").status_code == 200
        assert own.rate_limit_counts() == {"admitted": 2, "refused": 3}
        own.lift_rate_limit()
        assert wire.call(second, "/api/v1/keys").status_code == 200

    for each in refused:
        assert (each.status_code, each.headers["retry-after"]) == (429, "1")
        assert each.json() == {
            "error": "rate_limited",
            "error_code": 1005,
            "message": "Rate limited",
        }


def test_the_limit_can_keep_silent_on_how_long_to_wait(own, wire_to):
    own.limit_rate(burst=0, retry_after=False)

    with wire_to(own) as wire:
        refused = wire.get("/api/v1/keys")

    assert (refused.status_code, "retry-after" in refused.headers) == (429, False)


def test_an_address_gets_one_burst_of_tries_a_second_however_full_the_bucket(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: now)
    now = 0
    limit = ServerRateLimit(per_second=100, burst=2)
    assert [limit.admit(), limit.admit()] == [True, True]

    now = 0.9
    assert not limit.admit()
    now = 1
    assert limit.admit()


def test_the_proxy_passes_a_body_of_100_mib_and_no_more(sandbox, wire, owner):
    service = sandbox.service(owner, "notes")
    service.fault(respond={"status": 204})
    key, body = sandbox.key(owner), b"x" * MAX_REQUEST_BYTES

    passed = wire.proxy(key, service, "/notes", "POST", content=body, timeout=60)
    service.fault(respond={"status": 204})
    refused = wire.proxy(key, service, "/notes", "POST", content=body + b"x", timeout=60)

    assert (passed.status_code, refused.json()["error_code"]) == (204, 11700)
    [arrived] = service.requests()
    assert arrived["body_sha256"] == hashlib.sha256(body).hexdigest()


@pytest.mark.parametrize(
    ("code", "status"), [(8100, 503), (8106, 503), (11307, 402), (11406, 504), (12800, 409)]
)
def test_later_error_codes_can_be_ordered(wire, key, tracker, code, status):
    tracker.fault(nyxid_error=code)

    answer = wire.proxy(key, tracker, "/issues")

    assert (answer.status_code, answer.json()["error_code"]) == (status, code)
