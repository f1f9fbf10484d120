import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from connected_services import vault
from connected_services.models import SignIn
from connected_services.sign_in import oidc
from console import limits
from console.sign_in import tokens
from foundation import deadlines
from tests.support.client import outcome
from tests.support.pages import approval_page
from tests.support.sandbox import RATE_LIMITED
from tests.support.waiting import PATIENCE, wait_until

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
        pages = list(pool.map(visitor.read_page, ["/admin/services/"] * 12))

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


@pytest.mark.past_limit("NYXID_PATIENCE", "BACKGROUND_THREADS")
def test_the_inbox_does_not_wait_for_a_nyxid_that_hangs(
    browse, sandbox, owner, ask, refreshes, monkeypatch
):
    ask()
    page, answers, refresh = browse(owner), threading.Event(), oidc.refresh
    expire_access_token(sandbox, owner)
    monkeypatch.setattr(limits, "NYXID_PATIENCE", timedelta(seconds=0.1))
    monkeypatch.setattr(deadlines, "_threads", ThreadPoolExecutor(1))
    monkeypatch.setattr(oidc, "refresh", lambda old: answers.wait(PATIENCE) and refresh(old))

    page.reload()

    expect(page.locator("#approvals")).to_contain_text("POST /issues")
    expect(page.locator("#services")).to_contain_text("Still asking")
    answers.set()
    expect(page.locator("#services")).to_contain_text(LISTED)
    assert refreshes() == 1


def expire_access_token(sandbox, user):
    name = f"sign-in:{SignIn.objects.get(subject=user.id).pk}:tokens"
    _, refresh = json.loads(vault.get(name))
    vault.put(name, json.dumps([sandbox.token(user, ttl=0), refresh]).encode(), None)
