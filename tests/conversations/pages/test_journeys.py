"""The Chat page, in Chromium."""

from playwright.sync_api import expect

from conversations import limits
from tests.conversations.pages.visits import (
    CHAT,
    begin,
    expect_reply,
    message_box,
    page_of,
    press,
    say,
)
from tests.support.chat import Chat, asked, calls, in_order, read, says, shown_results, tool, write
from tests.support.pages import PHONE, scrolls_sideways
from tests.support.waiting import wait_until

MODEL_ROUTE = "/llm/gateway/v1/chat/completions"
UNAUTHORIZED = {"error": "unauthorized", "error_code": 1001, "message": "Token expired"}
# Whether a click would reach Approve in the first frame that shows the card with that text.
HITS_APPROVE_AT_ONCE = """async (text) => {
  const card = () => document.querySelector(".asks");
  while (!card()?.textContent.includes(text)) await new Promise(requestAnimationFrame);
  const button = card().querySelector(".primary");
  button.scrollIntoView();
  const { x, y } = button.getBoundingClientRect();
  return document.elementFromPoint(x + 9, y + 9) === button;
}"""


def receipts(page):
    return page.get_by_role("region", name="Receipt")


def test_a_call_that_needs_others_too_says_so_at_once(browse, owner, person, tracker, approver):
    page = browse(owner, CHAT)
    person.add_rule("ask", approvers=[owner.id, approver.subject], approvals_needed=2)
    in_order(owner, calls(write(tracker)), says("Filed."))
    approval = page.get_by_role("region", name="Approval")

    begin(page, "File a bug")
    press(page, "Approve")

    expect(approval).to_contain_text("This call waits for other people")
    expect(approval).to_contain_text("Owner approved")
    expect(approval.get_by_role("button")).to_have_text(["Deny"])
    assert tracker.proxy_requests("POST") == []
    (waiting,) = approver.get("/api/approvals").json()["approvals"]
    approver.decide({"approval_request_id": waiting["id"]})
    expect_reply(page, "Filed.")


def test_a_person_asks_denies_approves_and_reads_the_receipts(browse, owner, person, tracker):
    person.add_rule("ask", methods=["POST"])
    in_order(
        owner,
        calls(read(tracker), write(tracker, "Vague")),
        calls(write(tracker, "Precise")),
        says("Filed."),
    )
    page = browse(owner, CHAT)
    approval = page.get_by_role("region", name="Approval")

    begin(page, "File a bug")
    expect(approval).to_contain_text("Vague")
    page.get_by_text(f"Read /issues from {tracker.label}").click()
    expect(page.locator(".tool .inside")).to_contain_text("connected_service_read_projection")
    approval.get_by_label("Reason").fill("Say more")
    press(page, "Deny")
    assert page.evaluate(HITS_APPROVE_AT_ONCE, "Precise") is False
    expect(page.locator(".bar .count")).to_have_text("1")
    assert tracker.proxy_requests("POST") == []
    press(page, "Approve")

    expect_reply(page, "Filed.")
    expect(receipts(page).locator(".outcome .badge")).to_have_text(["Denied", "Done"])
    expect(page.locator(".bar .count")).to_have_count(0)
    expect(page.locator(".tool .inside")).to_be_visible()
    expect(page.locator("#chat-announcer")).to_contain_text("Filed.")
    expect(message_box(page)).to_be_focused()
    assert "Say more" in shown_results(asked(owner)[-1])[1]["error_message"]
    assert [each["title"] for each in tracker.records()] == ["Precise"]
    assert len(tracker.proxy_requests("POST")) == 1


def test_an_answer_streams_outlives_a_reload_and_can_be_stopped(browse, owner, me):
    owner.script_model({"pieces": ["So far", 30, " and the rest."]})
    page = browse(owner, CHAT)
    # Without its timer, the page learns of changes only from the stream.
    page.add_init_script("setInterval = () => {}")
    begin(page, "Hello")

    expect(page.locator(".turn[data-open] .reply .prose")).to_have_text("So far")
    message_box(page).fill("Half a thought")
    page.reload()
    expect(page.locator(".turn[data-open] .reply .prose")).to_have_text("So far")
    expect(message_box(page)).to_have_value("Half a thought")
    press(page, "Stop")

    expect_reply(page, "So far")
    expect(page.locator(".ending")).to_have_text("Stopped")


def test_a_plan_is_confirmed_and_a_failed_write_retried_on_a_phone(browse, owner, tracker):
    tracker.fault("POST", respond={"status": 429})
    in_order(owner, calls(write(tracker, "One"), write(tracker, "Two" * 60)), says("Both."))
    page = browse(owner, CHAT, **PHONE)

    page.get_by_label("Confirm a plan before any write").check()
    message_box(page).fill("File two")
    press(page, "Send")
    expect(page.get_by_text("confirm this plan?")).to_be_in_viewport()
    assert tracker.proxy_requests() == []
    assert not scrolls_sideways(page)
    press(page, "Confirm 2 writes")
    press(page, "Retry")

    expect_reply(page, "Both.")
    expect(receipts(page).locator(".outcome .badge")).to_have_text(["Done", "Done"])
    assert (len(tracker.proxy_requests()), len(tracker.records())) == (3, 2)
    press(page, "More")
    expect(page.get_by_role("link", name="Audit trail")).to_be_in_viewport()


def test_steering_waits_for_an_uncertain_write_until_it_is_resolved(browse, owner, me, tracker):
    tracker.fault("POST", drop="after")
    in_order(owner, calls(write(tracker)), says("Changed course."))
    (chat := Chat(me)).say().end()
    chat.control("task.steer", instruction="Wait").raise_for_status()
    page = browse(owner, page_of(chat))

    expect(page.locator("#chat-hint").get_by_text("steers the agent")).to_be_visible()
    say(page, "And be brief")
    expect(page.locator(".prompt").last).to_contain_text("And be brief")
    expect(page.locator(".prompt").last).to_contain_text("Accepted for later")
    expect(receipts(page).get_by_role("button")).to_have_count(0)
    page.get_by_role("link", name="Say what happened").click()
    page.get_by_label("It happened").check()
    press(page, "Record what I found")
    page.get_by_role("link", name="See the conversation").click()

    expect_reply(page, "Changed course.")
    expect(receipts(page)).to_contain_text("The service made the change.")
    assert asked(owner)[-1]["messages"][-1]["content"] == "Wait\n\nAnd be brief"
    assert len(tracker.proxy_requests()) == 1


def test_a_browser_action_is_believed_only_when_nyxid_shows_it(browse, owner):
    connect = tool("nyxid_browser_action", action="service.connect", service_slug="api-slack")
    in_order(owner, calls(connect), says("Another time."))
    page = browse(owner, CHAT)
    action = page.get_by_role("region", name="Browser action")

    page.get_by_label("Confirm a plan before any write").check()
    page.get_by_label("Assistant").check()
    begin(page, "Connect Slack")
    expect(action.get_by_role("link")).to_contain_text("slug=api-slack")
    press(page, "Done")
    expect(action).to_contain_text("NyxID does not show it as done yet.")
    press(page, "Decline")

    expect_reply(page, "Another time.")
    expect(action).to_have_count(0)
    expect(page.locator(".tool .badge")).to_have_text(["Cancelled"] * 2)


def test_a_refused_message_stays_and_an_unanswered_one_counts_once(browse, owner, me, monkeypatch):
    def lose_answer(route):
        route.fetch()
        route.abort()

    monkeypatch.setattr(limits, "TURNS_PER_PAGE", 1)
    in_order(owner, says("One."), says("Two."), says("Three."), says("Too many."))
    (chat := Chat(me)).say().end()
    chat.say().end()
    page = browse(owner, page_of(chat))
    too_long = "x" * (limits.PROMPT_CHARS + 1)

    say(page, too_long)
    expect(page.get_by_role("alert")).to_contain_text("characters. Your message is still here.")
    assert message_box(page).input_value() == too_long

    page.route("**/api/chat", lose_answer, times=1)
    say(page, "Once")
    expect_reply(page, "Three.")
    page.reload()
    expect(message_box(page)).to_have_value("Once")
    message_box(page).press("Enter")
    expect(message_box(page)).to_have_value("")

    for shown in (2, 3):
        press(page, "Show earlier turns")
        expect(page.locator(".turn")).to_have_count(shown)
    expect(page.locator(".reply .prose")).to_have_text(["One.", "Two.", "Three."])
    assert (chat.state()["activeTurn"], len(asked(owner))) == (None, 3)

    page.context.clear_cookies(name="sessionid")
    say(page, "Later")
    expect(page.get_by_role("alert")).to_contain_text("You are signed out.")


def test_a_parked_turn_is_resumed_once_by_the_page_then_by_the_person(browse, sandbox, owner, me):
    owner.script_model(says("Back."))
    sandbox.fault(owner, MODEL_ROUTE, times=2, status=401, json=UNAUTHORIZED)
    (chat := Chat(me)).say().close()
    chat.until(waitingFor="authorization")

    page = browse(owner, page_of(chat))
    wait_until(lambda: len(owner.model_requests()) == 2)
    chat.until(waitingFor="authorization")
    # A page that looped would resume again meanwhile, and the turn would end.
    page.wait_for_timeout(400)
    assert len(owner.model_requests()) == 2
    press(page, "Resume")

    expect_reply(page, "Back.")
