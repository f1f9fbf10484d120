from copy import copy

from playwright.sync_api import expect

from console.framework import home
from tests.support.pages import sign_in_by_clicking


def test_a_person_who_granted_nothing_is_led_to_grant_a_service(browse, owner, tracker):
    page = browse(owner, services=[])
    expect(page.locator("#services")).to_contain_text("granted this site none of your services")
    expect(page.locator("#account")).to_contain_text(owner.id)

    sign_in_by_clicking(page, owner, [tracker])

    expect(page.locator("#services .badge")).to_have_text(["Ready"])


def test_services_are_listed_as_nyxid_has_them_now(visit, owner, tracker):
    visitor = visit(owner)
    assert "Ready" in visitor.read_page("/admin/")

    tracker.update(status="expired")

    assert "It has an expired credential." in visitor.read_page("/admin/")


def test_another_app_adds_a_section(visit, owner, monkeypatch):
    monkeypatch.setattr(home, "sections", copy(home.sections))
    home.section("admin/home/account.html", position=5)(lambda person: {"subject": "added"})

    inbox = visit(owner).read_page("/admin/")

    assert inbox.index(">added<") < inbox.index("Waiting for your approval")
