"""What typing and pressing in the chat may and may not do, in Chromium."""

from uuid import UUID

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from approvals.limits import REASON_CHARS
from conversations import journal, limits
from conversations.models import Turn
from tests.conversations.pages.visits import CHAT, expect_reply, message_box, page_of, press, say
from tests.support.chat import Chat, asked, calls, in_order, says, shown_results, write
from tests.support.client import refusal
from tests.support.pages import PHONE, scrolls_sideways, sign_in_by_clicking

WARNING = "A message cannot approve or deny."


@pytest.fixture
def waiting(me, owner, person, tracker):
    """Brings a conversation to wait for an approval or a plan."""

    def ask(what="approval"):
        if what == "approval":
            person.add_rule("ask", methods=["POST"])
        in_order(owner, calls(write(tracker)), says("Done."))
        (chat := Chat(me, planGate=what == "plan")).say().close()
        chat.until(waitingFor=what)
        return chat

    return ask


def freeze(page):
    """Keep the page from learning of changes, as a slow network does."""
    page.route("**/news/*", lambda route: route.fulfill(status=204))


@pytest.mark.parametrize(("what", "button"), [("approval", "Approve"), ("plan", "Confirm 1 write")])
def test_typing_yes_decides_and_withdraws_nothing(browse, owner, tracker, waiting, what, button):
    chat = waiting(what)
    page = browse(owner, page_of(chat))

    say(page, "yes")
    expect(page.get_by_text(WARNING)).to_be_visible()
    with page.expect_response("**/api/chat"):
        message_box(page).press("Enter")
    press(page, "Keep it waiting")

    expect(page.get_by_text(WARNING)).to_be_hidden()
    expect(message_box(page)).to_have_value("yes")
    assert (chat.turn()["waitingFor"], tracker.proxy_requests()) == (what, [])
    press(page, button)
    expect_reply(page, "Done.")
    assert len(tracker.proxy_requests()) == 1


def test_a_message_withdraws_an_approval_once_that_is_confirmed(browse, owner, tracker, waiting):
    page = browse(owner, page_of(waiting()), **PHONE)

    message_box(page).fill("Never mind")
    press(page, "Steer")
    expect(page.get_by_text(WARNING)).to_be_in_viewport()
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Withdraw it and send").dblclick()

    expect_reply(page, "Done.")
    expect(page.locator(".prompt .prose")).to_have_text(["Hello", "Never mind"])
    expect(message_box(page)).to_have_value("")
    assert tracker.proxy_requests() == []


def test_a_second_press_of_approve_shows_the_first_result(browse, owner, tracker, waiting):
    page = browse(owner, page_of(waiting()))
    freeze(page)

    for _ in range(2):
        with page.expect_response("**/api/chat") as answer:
            press(page, "Approve")
        assert answer.value.status == 202
        expect(page.locator("[aria-busy=true]")).to_have_count(0)

    page.unroute("**/news/*")
    expect_reply(page, "Done.")
    expect(page.locator("#chat-failure")).to_be_hidden()
    assert len(tracker.proxy_requests()) == 1


@pytest.mark.parametrize(
    ("what", "button", "opposite"),
    [("approval", "Approve", "Deny"), ("plan", "Confirm 1 write", "Reject")],
)
def test_a_stale_tab_may_repeat_a_decision_but_not_reverse_it(
    browse, owner, tracker, waiting, what, button, opposite
):
    chat = waiting(what)
    page, stale = browse(owner, page_of(chat)), browse(owner, page_of(chat))
    freeze(stale)
    press(page, button)
    expect_reply(page, "Done.")

    press(stale, opposite)
    expect(stale.locator("#chat-failure")).to_contain_text("is already")
    with stale.expect_response("**/api/chat") as answer:
        press(stale, button)

    assert answer.value.status == 202
    expect(stale.locator("#chat-failure")).to_be_hidden()
    assert len(tracker.proxy_requests()) == 1


def test_a_reason_is_never_cut_and_survives_signing_in_again(browse, owner, tracker, waiting):
    page = browse(owner, page_of(chat := waiting()))
    reason = page.get_by_label("Reason")

    reason.fill("x" * (REASON_CHARS + 1))
    expect(page.locator(".counter.over")).to_contain_text(f"of {REASON_CHARS} characters")
    press(page, "Deny")
    reason.fill("Wrong project")
    message_box(page).fill("Half a thought")
    page.context.clear_cookies(name="sessionid")
    press(page, "Deny")
    expect(page.locator("#chat-failure")).to_contain_text("You are signed out.")
    assert chat.turn()["waitingFor"] == "approval"
    page.reload()
    sign_in_by_clicking(page, owner, [tracker])

    expect(reason).to_have_value("Wrong project")
    expect(message_box(page)).to_have_value("Half a thought")
    press(page, "Deny")
    expect_reply(page, "Done.")
    assert "Wrong project" in shown_results(asked(owner)[-1])[0]["error_message"]


def test_a_settled_write_offers_continue_and_a_failed_turn_try_again(browse, owner, me, tracker):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker)), says(""), says("Filed."))
    (chat := Chat(me)).say().end()
    page = browse(owner, page_of(chat))

    page.get_by_role("link", name="Say what happened").click()
    page.get_by_label("It happened").check()
    press(page, "Record what I found")
    page.get_by_role("link", name="See the conversation").click()
    expect(page.locator(".ending")).to_contain_text("The write is settled.")
    press(page, "Continue")
    expect(page.locator(".ending")).to_contain_text("The turn failed.")
    page.get_by_role("button", name="Try again").dblclick()

    expect_reply(page, "Filed.")
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    assert (len(asked(owner)), len(tracker.proxy_requests())) == (3, 1)


def test_the_tab_of_a_deleted_conversation_stops_asking_for_it(browse, owner, me):
    owner.script_model(says("A secret."))
    (chat := Chat(me)).say("A private matter").end()
    page, requests = browse(owner, CHAT), []
    page.clock.install()
    page.goto(page_of(chat))
    message_box(page).fill("Half a thought")

    me.delete(chat.url).raise_for_status()
    page.clock.run_for(3000)
    expect(page.get_by_text("This conversation has been deleted.")).to_be_visible()
    page.on("request", lambda request: requests.append(request.url))
    page.clock.run_for(30_000)

    expect(page.locator("body")).not_to_contain_text("A private matter")
    message_box(page).press("Enter")
    page.wait_for_url("**/change/")
    expect(page.locator(".prompt .prose")).to_have_text("Half a thought")
    assert [url for url in requests if chat.id in url] == []


def test_try_again_waits_until_an_uncertain_write_is_settled(browse, owner, me, tracker):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker)), calls(write(tracker)), says("Filed."))
    (events := (chat := Chat(me)).say()).end()
    chat.control("task.steer", instruction="Go on")
    failed = chat.until(waitingFor="earlier_write")["turnId"]
    Turn.objects.filter(pk=failed).update(waiting_since=timezone.now() - limits.TURN_PATIENCE)
    with journal.locked(UUID(chat.id)) as conversation:
        journal.wake_open_turns(conversation)
    assert chat.until(status="failed")["availableActions"] == []
    assert refusal(chat.send("task.retry", turnId=failed)) == (409, "CHAT_STATE_CONFLICT")
    page = browse(owner, page_of(chat))
    expect(page.get_by_text("You can try again once")).to_be_visible()
    expect(page.get_by_text("Ask again.")).to_have_count(0)

    me.act(events.results[0], "resolve", effect="applied")
    press(page, "Try again")

    expect_reply(page, "Filed.")
    assert len(tracker.proxy_requests()) == 1


def test_a_first_message_keeps_its_options_through_signing_in_again(browse, owner, tracker):
    in_order(owner, calls(write(tracker)), says("Done."))
    page = browse(owner, CHAT)
    page.get_by_label("Confirm a plan before any write").check()
    page.context.clear_cookies(name="sessionid")
    say(page, "File it")
    expect(page.locator("#chat-failure")).to_contain_text("You are signed out.")

    page.reload()
    sign_in_by_clicking(page, owner, [tracker])
    expect(message_box(page)).to_have_value("File it")
    expect(page.get_by_label("Confirm a plan before any write")).to_be_checked()
    page.get_by_role("button", name="Send", exact=True).dblclick()

    expect(page.get_by_role("button", name="Confirm 1 write")).to_be_visible()
    assert (len(asked(owner)), tracker.proxy_requests()) == (1, [])
    page.goto(CHAT)
    expect(page.locator("#chat-list li")).to_have_count(1)
    expect(page.get_by_label("Confirm a plan before any write")).not_to_be_checked()


def test_the_second_click_on_steer_cannot_confirm_the_withdrawal(browse, owner, waiting):
    page = browse(owner, page_of(chat := waiting()))
    say(page, "yes")
    page.get_by_role("button", name="Withdraw it and send").hover()

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    expect(page.get_by_text(WARNING)).to_be_visible()
    assert chat.turn()["waitingFor"] == "approval"


def test_holding_enter_on_approve_does_not_send_what_is_typed(browse, owner, tracker, waiting):
    page, commands = browse(owner, page_of(waiting())), []
    message_box(page).fill("yes")
    page.route("**/api/chat", lambda route: (commands.append(route.request), route.continue_()))
    page.get_by_role("button", name="Approve").focus()

    page.keyboard.down("Enter")
    expect(message_box(page)).to_be_focused()
    page.keyboard.down("Enter")

    expect_reply(page, "Done.")
    expect(message_box(page)).to_have_value("yes")
    assert (len(commands), len(tracker.proxy_requests())) == (1, 1)


@pytest.mark.parametrize(
    ("what", "button", "sent"),
    [
        ("approval", "Deny", 0),
        ("approval", "Stop", 0),
        ("plan", "Reject", 0),
        ("plan", "Confirm 1 write", 1),
    ],
)
def test_a_press_whose_answer_was_lost_can_be_repeated(
    browse, owner, tracker, waiting, what, button, sent
):
    page = browse(owner, page_of(waiting(what)))
    freeze(page)
    page.route("**/api/chat", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, button)
    expect(page.locator("#chat-failure")).to_contain_text("cannot be reached")

    with page.expect_response("**/api/chat") as answer:
        press(page, button)

    assert (answer.value.status, answer.value.json()["status"]) == (202, "accepted")
    page.unroute("**/news/*")
    expect(page.locator(".turn[data-open]")).to_have_count(0)
    expect(page.locator("#chat-failure")).to_be_hidden()
    assert len(tracker.proxy_requests()) == sent
