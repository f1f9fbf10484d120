import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from connected_services import vault
from connected_services.models import SignIn
from console import limits
from console.sign_in import tokens
from tests.support.client import outcome
from tests.support.pages import approval_page
from tests.support.sandbox import RATE_LIMITED
from tests.support.waiting import wait_until

LISTED = "Ready"


@pytest.fixture
def stale(visit, owner, tracker):
    """Signs the owner in with an access token that is due for a refresh."""

    def sign_in(**options):
        owner.set_access_token_ttl(50)
        visitor = visit(owner, **options)
        owner.set_access_token_ttl(900)
        return visitor

    return sign_in


@pytest.fixture
def refreshes(sandbox, owner):
    def count():
        asked = sandbox.nyxid_requests(owner, "/oauth/token")
        return sum(each["grant_type"] == "refresh_token" for each in asked)

    return count


def test_a_fresh_token_is_not_refreshed(visit, owner, tracker, refreshes):
    assert LISTED in visit(owner).read_page("/admin/")
    assert refreshes() == 0


def test_concurrent_pages_make_one_token_request(stack, stale, sandbox, owner, refreshes):
    visitor = stale(url=stack.url)
    owner.set_refresh_tolerance(0)
    sandbox.fault(owner, "/oauth/token", delay=1)

    with ThreadPoolExecutor(12) as pool:
        pages = list(pool.map(visitor.read_page, ["/admin/"] * 12))

    assert [LISTED in page for page in pages] == [True] * 12
    assert refreshes() == 1


def test_the_rotated_refresh_token_is_the_one_used_next(stale, owner, refreshes):
    visitor = stale()
    owner.set_access_token_ttl(50)
    owner.set_refresh_tolerance(0)

    assert [visitor.is_signed_in for _ in range(3)] == [True] * 3
    assert refreshes() == 3


@pytest.mark.past_limit("REFRESH_LEASE", "REFRESH_MARGIN")
def test_the_lease_of_a_dead_process_runs_out(stale, owner, refreshes):
    visitor = stale()
    soon = timezone.now() + timedelta(seconds=0.3)
    SignIn.objects.filter(subject=owner.id).update(leased_until=soon)

    assert visitor.is_signed_in
    assert refreshes() == 1


def test_a_dead_refresh_token_signs_the_person_out_before_they_can_decide(stale, owner, ask, agent):
    receipt, visitor = ask(), stale()
    owner.revoke_sessions()

    page = visitor.submit(approval_page(receipt), decision="approve")

    assert page.url.path == "/admin/login/"
    assert agent.call(receipt)["status"] == "approval_required"
    assert not SignIn.objects.filter(subject=owner.id).exists()


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 503, "text": "Down"},
        {"status": 500, "json": {"error": "invalid_request", "error_description": "Internal"}},
        {"status": 429, "json": RATE_LIMITED},
    ],
)
def test_an_outage_does_not_stop_a_decision(
    stale, sandbox, owner, ask, agent, refreshes, fault, monkeypatch
):
    monkeypatch.setattr(limits, "OUTAGE_PAUSE", timedelta(hours=1))
    receipt, visitor = ask(), stale()
    monkeypatch.setattr("connected_services.limits.THROTTLED_WAIT", 0)
    monkeypatch.setattr("connected_services.limits.THROTTLED_PAUSE", 0)
    for path in ("/oauth/token", "/keys"):
        sandbox.fault(owner, path, times=100, **fault)

    assert "cannot be listed just now" in visitor.read_page("/admin/")
    assert "The site&#x27;s rules" in visitor.read_page("/admin/approvals/rule/")
    visitor.submit(approval_page(receipt), decision="deny")

    assert outcome(agent.call(receipt)) == ("denied", "not_applied")
    assert refreshes() == 1


def test_a_refresh_waits_out_the_rate_limit(
    visit, sandbox, owner, tracker, refreshes, short_backoff
):
    visitor = visit(owner)
    expire_access_token(sandbox, owner)
    sandbox.fault(owner, "/oauth/token", times=3, status=429, json=RATE_LIMITED)

    assert LISTED in visitor.read_page("/admin/")
    assert refreshes() == 4


@pytest.mark.past_limit("OUTAGE_PAUSE")
def test_a_sign_in_recovers_after_an_outage(visit, sandbox, owner, tracker):
    visitor = visit(owner)
    expire_access_token(sandbox, owner)
    sandbox.fault(owner, "/oauth/token", status=503, text="Down")
    assert "could not be reached to renew" in visitor.read_page("/admin/")

    SignIn.objects.filter(subject=owner.id).update(paused_until=timezone.now())

    assert LISTED in visitor.read_page("/admin/")


def test_tokens_that_arrive_after_a_sign_out_are_not_kept(stale, sandbox, owner, refreshes):
    visitor = stale()
    sign_in = SignIn.objects.get(subject=owner.id)
    sandbox.fault(owner, "/oauth/token", delay=0.5)

    with ThreadPoolExecutor(1) as pool:
        refreshing = pool.submit(visitor.get, "/api/me")
        wait_until(refreshes)
        tokens.drop(sign_in.pk)
        refreshing.result()

    assert vault.get(f"sign-in:{sign_in.pk}:tokens") is None
    assert not visitor.is_signed_in


def expire_access_token(sandbox, user):
    name = f"sign-in:{SignIn.objects.get(subject=user.id).pk}:tokens"
    _, refresh = json.loads(vault.get(name))
    vault.put(name, json.dumps([sandbox.token(user, ttl=0), refresh]).encode(), None)
