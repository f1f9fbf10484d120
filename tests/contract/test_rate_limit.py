"""It uses up the allowance that all of a NyxID's callers share, for a few seconds."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from connected_services.nyxid import transport
from tests.contract.account import ask, proxy

TRIES = 120


@pytest.fixture
def flood(rate_limited, server):
    """Gives a 429 as it came, or skips the test."""

    def until_refused():
        with httpx.Client(base_url=server.url, trust_env=False) as client:
            for _ in range(TRIES):
                if (answer := client.get("/oauth/userinfo")).status_code == 429:
                    return answer
        pytest.skip(f"This NyxID took {TRIES} requests in a row, so its limit is lifted or far.")

    return until_refused


def test_the_limit_comes_before_the_credential_and_spares_the_public_documents(flood):
    refused = flood()

    assert (refused.json()["error"], refused.json()["error_code"]) == ("rate_limited", 1005)
    assert "x-request-id" not in refused.headers
    public = ["/.well-known/jwks.json", "/.well-known/openid-configuration", "/health"] * 5
    assert {ask("GET", path, waits=False).status for path in public} == {200}


@pytest.mark.later("send Retry-After")
def test_a_429_says_how_long_to_wait(flood):
    assert int(flood().headers["retry-after"]) >= 0


def test_a_write_that_is_turned_away_does_not_arrive(token, service, echo, flood):
    def is_sent(number):
        try:
            return proxy(token, service, f"/{number}", "POST", waits=False).is_success
        except transport.Throttled:
            return False

    flood()
    with ThreadPoolExecutor(8) as threads:
        outcomes = list(threads.map(is_sent, range(TRIES)))

    assert not all(outcomes)
    sent = [f"/base/{number}" for number, was_sent in enumerate(outcomes) if was_sent]
    assert sorted(request.target for request in echo.received) == sorted(sent)


def test_the_gateway_waits_it_out(token, service, echo, flood):
    flood()

    statuses = [proxy(token, service).status for _ in range(10)]

    assert (statuses, len(echo.received)) == ([200] * 10, 10)
