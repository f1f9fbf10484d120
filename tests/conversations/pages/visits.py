"""The chat's pages, as a person uses them."""

from playwright.sync_api import expect

CHAT = "/admin/conversations/conversation/"


def page_of(chat, route="change"):
    return f"{CHAT}{chat.id}/{route}/"


def message_box(page):
    return page.get_by_role("textbox", name="Message")


def say(page, text):
    message_box(page).fill(text)
    message_box(page).press("Enter")


def begin(page, text):
    """The first message leads to the conversation's own page."""
    say(page, text)
    page.wait_for_url("**/change/")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_reply(page, text):
    expect(page.locator(".reply .prose").last).to_have_text(text)
    expect(page.locator(".turn[data-open]")).to_have_count(0)
