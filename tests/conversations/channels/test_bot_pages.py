"""Registering a bot, and looking after it."""

import pytest
from playwright.sync_api import expect

from connected_services.models import AuditEvent, VaultEntry
from conversations import limits
from conversations.models.channels import Registration
from tests.conversations.channels.cast import BOTS, LINKS, address_in
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.relay import Bot


@pytest.mark.past_limit("BOTS_PER_OWNER")
def test_only_a_live_key_of_ones_own_is_registered(open_desk, sandbox, owner, guest, monkeypatch):
    desk = open_desk(in_the_admin=True)

    def problem_with(key):
        page = desk.visitor.submit(f"{BOTS}add/", name="Second", key=key).text
        assert key not in page
        return page

    revoked, spare = (Bot.create(sandbox, owner, desk.callback_url).key for _ in range(2))
    sandbox.revoke(revoked)
    registration = Registration.objects.get(owner=owner.id)
    assert (registration.key_id, registration.lends_key) == (desk.bot.key_id, False)

    assert "another account" in problem_with(Bot.create(sandbox, guest, desk.callback_url).key)
    assert "does not accept" in problem_with(revoked)
    assert "does not accept" in problem_with(spare[:-8] + "0" * 8)
    assert "64 hex digits" in problem_with(sandbox.token(owner))
    assert "already registered" in problem_with(desk.bot.key)
    sandbox.fault(owner, "/api-keys", status=200, json={"keys": []})
    assert "does not single this one out" in problem_with(spare)
    monkeypatch.setattr(limits, "BOTS_PER_OWNER", 1)
    assert "Remove one first" in problem_with(spare)
    assert Registration.objects.filter(owner=owner.id).count() == 1


@pytest.mark.past_limit("MESSAGES_SHOWN")
def test_the_page_shows_fates_and_neither_text_nor_key(desk, sandbox, owner, settings, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES_SHOWN", 1)
    settings.LLM_MODEL = ""
    desk.ask("/help", name="Earlier", sender="7")
    desk.ask("A private matter", name="<i>Later</i>")
    desk.wait_until_idle()

    page = desk.visitor.read_page(desk.page)

    for shown in (
        desk.callback_url,
        "&lt;i&gt;Later",
        "Not linked",
        "Reply sent",
        "No model is set",
    ):
        assert shown in page
    for hidden in ("A private matter", "Earlier", desk.bot.key[-40:]):
        assert hidden not in page
    sandbox.fault(owner, "/api-keys", status=503)
    assert "is unavailable" in desk.visitor.read_page(desk.page)


def test_a_bot_is_its_owners_alone(desk, visit, guest):
    stranger = visit(guest)

    assert desk.id in desk.visitor.read_page(BOTS)
    assert desk.id not in stranger.read_page(BOTS)
    assert stranger.get(desk.page).status_code == 404
    for action in ("lend", "key", "username", "remove"):
        assert stranger.post(f"{BOTS}{desk.id}/{action}/", data={"lend": "yes"}).status_code == 404
        assert desk.visitor.get(f"{BOTS}{desk.id}/{action}/").status_code == 405


def test_replacing_the_key_keeps_links_and_removal_leaves_nothing(open_desk, sandbox, owner, guest):
    desk = open_desk(in_the_admin=True)
    desk.arrange_link(guest, [])
    desk.act("lend", lend="yes")
    old, desk.bot = desk.bot, Bot.create(sandbox, owner, desk.callback_url)
    desk.act("key", key=desk.bot.key)
    assert old.say("/help").status == 404
    assert "You are linked" in desk.ask("/help")

    desk.act("remove")

    assert desk.bot.say("/help").status == 404
    assert not VaultEntry.objects.filter(name__startswith=f"channel:{desk.id}").exists()
    events = AuditEvent.objects.filter(actor=owner.id, event="channel_changed").order_by("id")
    assert [e.outcome for e in events] == ["registered", "key_lent", "key_replaced", "removed"]


def test_linking_on_a_phone(desk, browse, sandbox, guest):
    page = browse(guest, sandbox.consent(address_in(desk.ask("/init")), guest), **PHONE)
    assert not scrolls_sideways(page)

    code = page.locator("#code").inner_text()
    page.reload()
    assert page.locator("#code").inner_text() == code

    assert desk.ask(code).startswith("You are linked")
    page.reload()
    assert ("You are linked" in page.content(), code in page.content()) == (True, False)
    page.goto(LINKS)
    page.get_by_role("button", name="Remove").click()
    page.get_by_text("No chat is linked").wait_for()


@pytest.mark.parametrize(("button", "shown"), [("Allow", "LINK-"), ("Deny", "You declined")])
def test_a_second_press_at_nyxid_shows_the_first_result(desk, browse, guest, button, shown):
    address, page, results = address_in(desk.ask("/init")), browse(), []

    for _ in range(2):
        page.goto(address)
        page.get_by_label("Another account's id").fill(guest.id)
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(shown)).to_be_visible()
        results.append(page.get_by_text(shown).inner_text())

    assert results[0] == results[1]
    assert len(guest.bindings()) == (button == "Allow")
