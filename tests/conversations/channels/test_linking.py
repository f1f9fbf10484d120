"""Linking a sender's own account, and each way in which authority ends."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from connected_services import vault
from connected_services.models import AuditEvent, Call, VaultEntry
from conversations import limits
from conversations.channels import halting, wording
from conversations.channels.sweep import sweep_channels
from conversations.models import Turn
from conversations.models.channels import Fate, Link, Revocation
from tests.conversations.channels.cast import A_MOMENT, BOTS, LINKS, address_in, approve, code_on
from tests.support.chat import asked, calls, in_order, says, write
from tests.support.relay import Bot
from tests.support.sandbox import RATE_LIMITED
from tests.support.waiting import wait_until

NOT_LINKED = wording.NOT_RUN[Fate.NOT_LINKED]


@pytest.mark.parametrize("platform", ["discord", "slack"])
def test_linking_is_for_private_chats_and_holds_in_groups(open_desk, guest, platform):
    desk = open_desk(platform=platform)

    assert desk.ask("/init", group=True) == wording.PRIVATE_ONLY
    desk.link(guest)
    assert desk.ask("/help", group=True).endswith(wording.ACTS_AS_SENDER)
    # A Slack id means one person only within its workspace.
    elsewhere = desk.ask("/help", group=True, tenant="another")
    assert elsewhere.endswith(NOT_LINKED if platform == "slack" else wording.ACTS_AS_SENDER)


def test_a_chat_of_unknown_type_is_not_private(desk):
    delivery = desk.bot.compose("/init", body={"raw_platform_data": {}})
    desk.post(delivery)

    assert desk.reply(delivery) == wording.PRIVATE_ONLY


def test_a_forwarded_address_links_nobody(shared_desk, owner, guest, open_desk):
    owner.script_model(says("As the owner."))
    assert shared_desk.visitor.is_signed_in
    page = shared_desk.consent(guest, name="<b>Stranger</b>")
    code = code_on(page)
    assert "Telegram user 5512 “&lt;b&gt;Stranger" in page.text
    assert ("Help desk" in page.text, owner.email in page.text) == (True, True)
    assert "no-store" in page.headers["Cache-Control"]

    assert shared_desk.ask(f"It says {code.lower()}.", chat="another") == wording.NO_CODE_EXPECTED
    assert open_desk().ask(code) == wording.NO_CODE_EXPECTED
    assert shared_desk.ask("Who am I?") == "As the owner."
    assert (asked(guest), code[5:] in str(asked(owner))) == ([], False)

    Link.objects.filter(subject=guest.id).update(expires_at=timezone.now())
    assert shared_desk.ask(code) == wording.NO_CODE_EXPECTED
    assert len(guest.bindings()) == 1
    sweep_channels()
    wait_until(lambda: not guest.bindings())


@pytest.mark.parametrize("where", [{"sender": "7"}, {"group": True}], ids=["other", "group"])
def test_a_code_that_others_may_have_seen_is_cancelled(desk, guest, where):
    code = code_on(desk.consent(guest))

    assert desk.ask(f"On 2026-1226 it said {code[5:]}", **where) == wording.CODE_EXPOSED
    assert desk.ask(code) == wording.NO_CODE_EXPECTED
    wait_until(lambda: not guest.bindings())


def test_a_message_right_after_the_code_acts_by_the_link(shared_desk, guest):
    guest.script_model(says("As the guest."))
    code = code_on(shared_desk.consent(guest))

    with shared_desk.unattended():
        _, message = shared_desk.say(code), shared_desk.say("Hello")

    assert shared_desk.reply(message) == "As the guest."


def test_a_link_holds_for_one_bot(linked, open_desk, owner, guest):
    assert open_desk().ask("Hello") == NOT_LINKED
    assert (asked(owner), asked(guest)) == ([], [])


@pytest.mark.past_limit("CODE_GUESSES")
def test_guesses_are_limited(desk, guest, monkeypatch):
    monkeypatch.setattr(limits, "CODE_GUESSES", 2)
    code = code_on(desk.consent(guest))
    wrong = f"{code[5:-1]}{(int(code[-1]) + 1) % 10}"

    replies = [desk.ask(wrong) for _ in range(limits.CODE_GUESSES)]

    assert replies == [wording.WRONG_CODE.format(left=1), wording.OUT_OF_GUESSES]
    assert desk.ask(code) == wording.NO_CODE_EXPECTED
    wait_until(lambda: not guest.bindings())


@pytest.mark.past_limit("LINK_STEP_LIFETIME")
def test_an_address_works_once_and_not_for_long(desk, sandbox, guest, monkeypatch):
    def come_back(address):
        desk.stranger.cookies.clear()
        return desk.come_back(sandbox.consent(address, guest))

    replaced, address = address_in(desk.ask("/init")), address_in(desk.ask("/init"))
    pages = [come_back(each) for each in (replaced, address, address)]
    assert [page.status_code for page in pages] == [400, 200, 400]
    assert "Nothing was changed" not in pages[2].text
    assert "has not withdrawn that consent" in pages[2].text
    for query in ("", "state=&code=x", "state=%00&code=x"):
        assert desk.come_back(f"/api/oauth/nyxid-callback?{query}").status_code == 400
    monkeypatch.setattr(limits, "LINK_STEP_LIFETIME", -A_MOMENT)
    assert come_back(address_in(desk.ask("/init"))).status_code == 400
    assert len(sandbox.nyxid_requests(guest, "/oauth/token")) <= 2
    wait_until(lambda: not guest.bindings())


def test_only_the_browser_that_consented_is_shown_the_code_again(desk, sandbox, guest, visit):
    address = address_in(desk.ask("/init"))
    first, second = (sandbox.consent(address, guest) for _ in range(2))
    assert desk.stranger.get(first).is_redirect
    sandbox.fault(guest, "/oauth/token", delay=1)

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(desk.come_back, first)
        wait_until(Link.objects.filter(sender__registration=desk.id, state_digest="").exists)
        meanwhile = desk.come_back(second)

    assert (meanwhile.headers["Refresh"], "LINK-" in meanwhile.text) == ("1", False)
    assert code_on(desk.come_back(second)) == code_on(pressed.result())
    assert visit().get(first, follow_redirects=True).status_code == 400
    assert visit().get(f"{first}&offered=1").status_code == 400
    assert len(guest.bindings()) == 1
    Link.objects.filter(subject=guest.id).update(expires_at=timezone.now())
    assert desk.come_back(first).status_code == 400


def test_a_browser_that_keeps_no_cookie_is_shown_the_code_once(desk, sandbox, guest):
    callback = sandbox.consent(address_in(desk.ask("/init")), guest)
    onward = desk.stranger.get(callback).headers["Location"]
    desk.stranger.cookies.clear()

    assert code_on(desk.stranger.get(onward))
    assert desk.stranger.get(onward).status_code == 400


def test_a_command_for_another_bot_is_not_ours(linked, guest):
    def is_ignored(text):
        delivery = linked.say(text, group=True)
        return linked.messages.get(relay_id=delivery.message_id).fate == Fate.IGNORED

    assert is_ignored("/unbind@AnotherBot")
    assert not is_ignored("/stop@AnyBot")
    assert linked.visitor.post(f"{BOTS}{linked.id}/username/", data={"username": "a b"}).is_error
    linked.act("username", username="@HelpDeskBot")
    for text in ("/unbind@AnotherBot", "/stop@AnotherBot", "/weather@HelpDeskBot2 London"):
        assert is_ignored(text)
    assert (len(guest.bindings()), asked(guest)) == (1, [])

    assert linked.ask("/unbind@helpdeskbot", group=True).startswith(wording.UNLINKED)


def test_declining_or_lacking_a_client_is_explained(desk, settings):
    state = address_in(desk.ask("/init")).partition("state=")[2].partition("&")[0]
    page = desk.come_back(f"/api/oauth/nyxid-callback?state={state}&error=access_denied")
    assert (page.status_code, "You declined" in page.text) == (403, True)

    settings.NYXID_BROKER_CLIENT_ID = ""
    assert desk.ask("/init") == wording.LINKING_IS_OFF


def test_linking_again_revokes_the_earlier_link(linked, guest, sandbox):
    other = sandbox.user("Other")
    linked.link(other)

    wait_until(lambda: not guest.bindings())
    (binding,) = other.bindings()
    link = Link.objects.get(sender__registration=linked.id)
    assert vault.get(f"channel:{link.pk}:binding") == binding.encode()
    events = AuditEvent.objects.filter(owner=other.id).order_by("id")
    assert [each.event for each in events] == ["channel_consented", "channel_linked"]
    assert binding not in str([*Link.objects.values(), *VaultEntry.objects.values()])


def test_an_ended_link_gives_way_to_the_key_only_on_unbind(linked, owner, guest):
    owner.script_model(says("As the owner."))
    guest.revoke_bindings()

    for _ in range(2):
        assert linked.ask("Hello") == f"{wording.NOT_RUN[Fate.LINK_ENDED]} {wording.OR_UNBIND}"
    assert wording.ACTS_AS_NOBODY in linked.ask("/help")
    assert (asked(owner), asked(guest)) == ([], [])
    assert not Link.objects.filter(subject=guest.id).exists()

    assert linked.ask("/unbind") == f"{wording.NOT_LINKED} {wording.NEXT_AS_OWNER}"
    assert linked.ask("Hello") == "As the owner."


def test_a_link_that_lapses_from_disuse_says_how_to_link_again(desk, guest):
    guest.script_model(says("Hello."))
    desk.link(guest)
    for _ in range(2):
        guest.age_bindings(days=6)
        assert desk.ask("Hello") == "Hello."

    guest.age_bindings(days=7)

    assert desk.ask("Hello") == (
        "The link to your NyxID account was ended, or lapsed from going unused, so I did nothing "
        "with this message. Send me /init in a private chat to link again."
    )
    desk.link(guest)
    assert desk.ask("Hello") == "Hello."


def test_an_exchange_waits_out_the_rate_limit(linked, sandbox, guest, monkeypatch, short_backoff):
    monkeypatch.setattr(limits, "EXCHANGE_PATIENCE", timedelta(0))
    guest.script_model(says("Hello."))
    sandbox.fault(guest, "/oauth/token", times=3, status=429, json=RATE_LIMITED)

    assert linked.ask("Hello") == "Hello."


@pytest.mark.past_limit("EXCHANGE_PATIENCE")
def test_a_failed_exchange_fails_closed_and_keeps_the_link(
    linked, sandbox, owner, guest, monkeypatch
):
    monkeypatch.setattr(limits, "EXCHANGE_PATIENCE", timedelta(0))
    guest.script_model(says("Hello."))

    sandbox.fault(guest, "/oauth/token", status=503)
    assert linked.ask("Hello").startswith("I did nothing with this message. NyxID answered 503")
    sandbox.fault(guest, "/oauth/token", status=200, json={"access_token": sandbox.token(owner)})
    assert "a token for another account" in linked.ask("Hello")
    assert (linked.ask("Hello"), asked(owner)) == ("Hello.", [])


def test_unbind_believes_only_a_refused_broker_binding(linked, sandbox, guest):
    sandbox.fault(guest, "/oauth/bindings/*", status=204)

    assert linked.ask("/unbind").startswith(wording.UNLINKED_HERE)
    assert len(guest.bindings()) == 1
    Revocation.objects.update(due_at=timezone.now())
    sweep_channels()
    wait_until(lambda: not guest.bindings())


@pytest.mark.past_limit("REVOCATION_PATIENCE")
def test_a_revocation_is_given_up_in_the_end(linked, guest, monkeypatch, caplog):
    monkeypatch.setattr(limits, "REVOCATION_PATIENCE", timedelta(0))
    linked.ask("/unbind")

    assert "NyxID never confirmed revocation" in caplog.text


def wait_for_approval(desk, user, service, browser):
    browser.add_rule("ask", methods=["POST"])
    in_order(user, calls(write(service)), says("Filed."))
    message = desk.say("File one")
    return message, desk.reply(message)


def assert_stopped_unsent(user, service):
    wait_until(lambda: not Turn.objects.filter(conversation__owner=user.id, ended_at=None).exists())
    call = Call.objects.get(owner=user.id)
    assert (call.status, call.approval.status) == ("cancelled", "withdrawn")
    assert service.proxy_requests() == []


@pytest.mark.parametrize("how", ["unbind", "page", "removal"])
def test_ending_a_link_stops_a_call_that_waits(linked, guest, theirs, visit, how):
    browser = visit(guest)
    message, _ = wait_for_approval(linked, guest, theirs, browser)
    remove = f"{LINKS}{Link.objects.get(subject=guest.id).pk}/remove/"

    if how == "unbind":
        assert linked.ask("/unbind") == f"{wording.UNLINKED} {wording.NEXT_AS_OWNER}"
        assert guest.bindings() == []
    elif how == "page":
        assert remove in browser.read_page(LINKS)
        assert remove not in linked.visitor.read_page(LINKS)
        assert linked.visitor.post(remove).status_code == 404
        assert "No chat is linked" in browser.submit(remove).text
        linked.reply(message, 2)
        assert linked.ask("Hello").startswith(wording.NOT_RUN[Fate.LINK_ENDED])
    else:
        linked.act("remove")

    assert_stopped_unsent(guest, theirs)
    wait_until(lambda: not guest.bindings())
    if how != "removal":
        assert linked.reply(message, 2) == (
            f"{wording.CUT_SHORT[Fate.LINK_ENDED]}\n\n⚙ Did not happen: POST /issues on Own tracker"
            ", “Fix the build”"
        )
    events = AuditEvent.objects.filter(owner=guest.id, event__startswith="channel_")
    assert [e.event[8:] for e in events] == ["unlinked"]


@pytest.mark.parametrize("how", ["switch", "replacement"])
def test_withdrawing_the_key_stops_a_call_that_waits(shared_desk, sandbox, owner, tracker, how):
    message, _ = wait_for_approval(shared_desk, owner, tracker, shared_desk.visitor)

    if how == "switch":
        shared_desk.act("lend", lend="no")
        assert shared_desk.reply(message, 2).startswith(wording.CUT_SHORT[Fate.KEY_WITHDRAWN])
    else:
        shared_desk.act("key", key=Bot.create(sandbox, owner, shared_desk.callback_url).key)

    assert_stopped_unsent(owner, tracker)


def test_a_call_does_not_leave_even_if_its_turn_was_not_stopped(
    linked, guest, theirs, visit, monkeypatch
):
    monkeypatch.setattr(halting, "stop_turn", lambda turn_id: None)
    browser = visit(guest)
    message, notice = wait_for_approval(linked, guest, theirs, browser)
    linked.ask("/unbind")

    approve(browser, notice).raise_for_status()

    assert "Did not happen" in linked.reply(message, 2)
    assert Call.objects.get(owner=guest.id).error_code == "CHANNEL_AUTHORITY_WITHDRAWN"
    assert theirs.proxy_requests() == []


def test_nothing_that_began_on_a_key_goes_on_with_its_replacement(
    shared_desk, sandbox, owner, release_turns, monkeypatch
):
    monkeypatch.setattr(halting, "stop_turn", lambda turn_id: None)
    running, waiting = shared_desk.begin("1"), shared_desk.say("2")

    shared_desk.act("key", key=Bot.create(sandbox, owner, shared_desk.callback_url).key)
    release_turns()

    wait_until(lambda: not shared_desk.messages.exclude(stage="closed").exists())
    fates = dict(shared_desk.messages.values_list("relay_id", "fate"))
    assert fates == dict.fromkeys([running.message_id, waiting.message_id], Fate.KEY_WITHDRAWN)
    assert (Turn.objects.filter(conversation__owner=owner.id).count(), asked(owner)) == (1, [])


def test_an_approved_call_does_not_leave_on_a_replaced_key(
    shared_desk, sandbox, owner, tracker, monkeypatch
):
    monkeypatch.setattr(halting, "stop_turn", lambda turn_id: None)
    _, notice = wait_for_approval(shared_desk, owner, tracker, shared_desk.visitor)
    shared_desk.act("key", key=Bot.create(sandbox, owner, shared_desk.callback_url).key)

    approve(shared_desk.visitor, notice).raise_for_status()

    wait_until(lambda: Call.objects.get(owner=owner.id).has_ended)
    assert tracker.proxy_requests() == []


def test_a_broker_binding_revoked_during_a_turn_ends_it(
    linked, owner, guest, release_turns, monkeypatch
):
    monkeypatch.setattr(limits, "SENDER_TOKEN_REUSE", -A_MOMENT)
    message = linked.begin("Hello")
    guest.revoke_bindings()
    release_turns()

    assert linked.reply(message) == wording.CUT_SHORT[Fate.LINK_ENDED]
    assert (asked(owner), asked(guest)) == ([], [])


def test_a_message_sent_while_linked_never_runs_on_the_key(linked, owner, guest):
    guest.script_model({"pieces": [30, "Late."]})
    linked.say("1")
    wait_until(guest.model_requests)
    second = linked.say("2")
    linked.ask("/unbind")

    assert linked.reply(second) == wording.NOT_RUN[Fate.LINK_ENDED]
    assert asked(owner) == []
