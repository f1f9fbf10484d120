import re

from django.utils import timezone
from playwright.sync_api import expect

from approvals.models import Approval
from connected_services import vault
from connected_services.models import AuditEvent
from tests.support.client import outcome
from tests.support.factories import ApproverFactory
from tests.support.pages import PHONE, approval_page, scrolls_sideways, sign_in_by_clicking

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"


def test_a_link_leads_through_sign_in_to_approving_on_a_phone(browse, owner, ask, tracker):
    receipt = ask("Renew the certificate " + "x" * 150)
    page = browse(path=receipt["approval_url"], **PHONE)

    sign_in_by_clicking(page, owner)
    expect(page.locator("#request")).to_contain_text("Renew the certificate")
    expect(page.get_by_text(re.compile(r"23\shours.* left"))).to_be_visible()
    assert not scrolls_sideways(page)
    assert tracker.requests() == []
    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#result")).to_contain_text("The service made the change.")
    assert len(tracker.requests("POST")) == 1


def test_denying_from_the_inbox_shows_hostile_text_as_text(browse, owner, ask, agent, tracker):
    tracker.update(label=MARKUP)
    receipt = ask(body={"title": f"{MARKUP} pay\u202egnp.exe", MARKUP: ["zero\u200bwidth"]})
    page = browse(owner)

    expect(page.locator("#approvals")).to_contain_text(MARKUP)
    page.get_by_role("link", name="POST /issues").click()
    expect(page.locator("#request")).to_contain_text(f"{MARKUP} payU+202Egnp.exe")
    expect(page.locator("#request mark")).to_have_text(["U+202E", "U+200B"])
    page.get_by_label("Reason").fill(f"Not this {MARKUP}")
    page.get_by_role("button", name="Deny").click()

    expect(page.locator("#result")).to_contain_text(f"Reason: Not this {MARKUP}")
    assert page.locator("#injected, main img").count() == 0
    assert f"Not this {MARKUP}" in agent.call(receipt)["error_message"]
    assert tracker.requests() == []


def test_a_long_request_is_shown_to_its_end(visit, owner, ask, echo):
    receipt = ask(
        service=echo,
        path="/" + "p" * 1000 + "path-end",
        query={"q": "q" * 2000 + "query-end"},
        headers={"accept-language": "header-end"},
        body={"text": "b" * 200_000 + "body-end"},
    )

    page = visit(owner).read_page(approval_page(receipt))

    assert [part for part in ("path", "query", "header", "body") if f"{part}-end" not in page] == []


def test_opening_the_link_changes_nothing(visit, owner, ask, agent):
    receipt = ask()
    events = AuditEvent.objects.filter(owner=owner.id)
    before = events.count()

    scanner, url = visit(), f"{receipt['approval_url']}?decision=approve"
    seen = scanner.get(url, follow_redirects=True)
    for method in ("GET", "HEAD"):
        assert visit(owner).request(method, url).status_code == 200

    assert (seen.url.path, "Fix the build" in seen.text) == ("/admin/login/", False)
    assert agent.call(receipt)["status"] == "approval_required"
    assert events.count() == before


def test_the_loser_of_a_race_is_told(visit, owner, person, ask, tracker):
    receipt = ask()
    person.decide(receipt, approved=False)

    page = visit(owner).submit(approval_page(receipt), decision="approve").text

    assert "Your answer was not recorded. This approval is already denied." in page
    assert tracker.requests() == []


def test_an_approval_past_its_time_says_so_before_the_sweep_does(visit, owner, ask, tracker):
    receipt, visitor = ask(), visit(owner)
    Approval.objects.filter(call_id=receipt["call_id"]).update(expires_at=timezone.now())

    page = visitor.submit(approval_page(receipt), decision="approve").text

    assert "already expired" in page
    assert "Nobody answered in time" in page
    assert 'value="approve"' not in page
    assert approval_page(receipt) not in visitor.read_page("/admin/")
    assert tracker.requests() == []


def test_a_reason_that_is_too_long_is_kept_for_editing(visit, owner, ask, agent):
    receipt = ask()

    page = visit(owner).submit(approval_page(receipt), decision="deny", reason="n" * 300)

    assert (page.status_code, "n" * 300 in page.text) == (400, True)
    assert agent.call(receipt)["status"] == "approval_required"


def test_a_request_that_cannot_be_shown_is_not_offered_for_approval(visit, owner, ask):
    receipt = ask()
    vault.drop(f"call:{receipt['call_id']}:admission")

    page = visit(owner).read_page(approval_page(receipt))

    assert ('value="approve"' in page, 'value="deny"' in page) == (False, True)


def test_a_named_approver_decides_for_an_organisation(visit, api, sandbox, owner):
    organisation = sandbox.organisation()
    tracker = sandbox.service(organisation)
    ApproverFactory(account=organisation.id, person=owner.id)
    agent, visitor = api(sandbox.key(organisation, services=[tracker])), visit(owner)
    receipt = agent.invoke(tracker, wait=0, method="DELETE", relative_path="/issues/1").json()

    assert approval_page(receipt) in visitor.read_page("/admin/")
    visitor.submit(approval_page(receipt), decision="deny")

    assert outcome(agent.call(receipt)) == ("denied", "not_applied")


def test_pages_forbid_inline_script_framing_and_caching(visit, owner, ask):
    headers = visit(owner).get(approval_page(ask())).headers

    policy = headers["Content-Security-Policy"]
    assert ("script-src 'self';" in policy, "frame-ancestors 'none'" in policy) == (True, True)
    assert "no-store" in headers["Cache-Control"]
