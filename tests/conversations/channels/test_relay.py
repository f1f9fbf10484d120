"""Callbacks that are forged, stale or repeated, and replies that fail."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock
from uuid import uuid4

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.utils import timezone

from connected_services.nyxid import transport
from conversations import limits, restored, waking
from conversations.channels import locks, sweep, wording
from conversations.channels.sweep import sweep_channels
from conversations.models.channels import Fate, Registration, Reply, Sender
from tests.conversations.channels.cast import A_MOMENT, filed
from tests.support.chat import asked, calls, in_order, says, write
from tests.support.client import refusal
from tests.support.relay import Bot
from tests.support.sandbox import RATE_LIMITED
from tests.support.waiting import wait_until

TOKEN = "X-NyxID-Callback-Token"
REJECTED = (401, "CHANNEL_CALLBACK_REJECTED")
REPLY = "/channel-relay/reply"


def deliveries(desk):
    desk.wait_until_idle()
    replies = Reply.objects.filter(message__registration=desk.id)
    return list(replies.values_list("delivery", flat=True))


@pytest.mark.past_limit("CALLBACK_SKEW", "CALLBACK_BYTES")
def test_only_nyxids_own_callback_for_a_registered_key_is_taken(desk, sandbox, owner):
    now = int(time.time())
    for claims in (
        {"exp": now - 70},
        {"exp": None},
        {"iss": "https://elsewhere.test"},
        {"aud": "channel-relay/reply"},
        {"token_type": "access"},
        {"body_sha256": None},
        *({name: "another"} for name in ("api_key_id", "message_id", "platform", "jti")),
    ):
        assert refusal(desk.post(desk.bot.compose("Hi", claims=claims))) == REJECTED, claims

    real = desk.bot.compose("Hi", claims={"exp": now - 30})
    header = jwt.get_unverified_header(real.headers[TOKEN])
    claims = jwt.decode(real.headers[TOKEN], options={"verify_signature": False})
    for token in (
        "",
        jwt.encode(claims, rsa.generate_private_key(65537, 2048), "RS256", header),
        jwt.encode(claims, None, "none", {"kid": header["kid"]}),
        real.headers["X-NyxID-User-Token"],
        real.json["reply_token"],
    ):
        assert refusal(desk.post(real, headers=real.headers | {TOKEN: token})) == REJECTED
    assert refusal(desk.post(real, content=real.body + b" ")) == REJECTED
    assert desk.post(real, content=b" " * (limits.CALLBACK_BYTES + 1)).status_code == 413
    assert desk.post(desk.bot.compose("Hi", body={"sender": []})).status_code == 400
    assert Bot.create(sandbox, sandbox.user(), desk.callback_url).say("Hi").status == 404
    assert not desk.messages.exists()

    assert [desk.post(real).status_code for _ in range(2)] == [202, 202]
    assert deliveries(desk) == ["sent"]


def test_without_an_event_id_only_a_replay_is_dropped(desk):
    first, second = (desk.bot.compose("Hi", body={"raw_platform_data": None}) for _ in range(2))
    for each in (first, second, first):
        desk.post(each).raise_for_status()

    assert deliveries(desk) == ["sent", "sent"]


def test_racing_callbacks_write_and_reply_once(real_desk, owner, tracker):
    desk = real_desk
    owner.script_model(calls(write(tracker), round=0), {"answer": "Filed."})
    first = desk.bot.compose("File one")
    copies = [first, *(desk.bot.redeliver(first, send=False) for _ in range(3))] * 3

    with httpx.Client(trust_env=False) as client, ThreadPoolExecutor(len(copies)) as pool:
        posted = pool.map(
            lambda each: client.post(desk.callback_url, content=each.body, headers=each.headers),
            copies,
        )
        assert {response.status_code for response in posted} == {202}

    wait_until(desk.bot.replies)
    # A copy that was running or waiting would be something to stop.
    assert desk.ask("/stop") == wording.NOTHING_TO_STOP
    assert "Happened" in desk.bot.replies()[0]["text"]
    assert (len(desk.bot.reply_attempts()), len(tracker.requests("POST"))) == (2, 1)


@pytest.mark.past_limit("INCOMING_CHARS")
def test_what_is_not_text_gets_a_plain_answer(shared_desk, owner):
    image = [{"content_type": "image", "url": "https://files.test/a"}]

    assert shared_desk.ask(None) == wording.NOT_RUN[Fate.NOT_TEXT]
    assert shared_desk.ask("File this", attachments=image) == wording.NOT_RUN[Fate.NOT_TEXT]
    assert shared_desk.ask("x" * (limits.INCOMING_CHARS + 1)) == wording.NOT_RUN[Fate.TOO_LONG]
    assert shared_desk.ask("/start") == f"{wording.HELP}\n\n{wording.ACTS_AS_OWNER}"
    from_a_bot = {"message": {"from": {"is_bot": True}}}
    shared_desk.post(shared_desk.bot.compose("Hello", body={"raw_platform_data": from_a_bot}))
    assert (len(deliveries(shared_desk)), asked(owner)) == (4, [])


@pytest.mark.past_limit("MESSAGES_PER_MINUTE")
def test_a_flood_gets_one_notice_and_can_still_stop(desk, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES_PER_MINUTE", 2)
    flood = [desk.say("/help", group=number % 2 == 0) for number in range(5)]

    assert desk.reply(flood[2]) == wording.NOT_RUN[Fate.TOO_FAST]
    assert desk.ask("/stop") == wording.NOTHING_TO_STOP
    assert desk.ask("/help", sender="7").startswith(wording.HELP)
    assert len(deliveries(desk)) == 5


def test_a_long_answer_is_cut_and_pings_nobody(shared_desk, owner, tracker):
    in_order(owner, calls(write(tracker)), {"pieces": ["@everyone a_b *[😀` " * 500]})

    reply = shared_desk.ask("Go")

    assert reply.startswith("@\u200beveryone a_b *[😀` ")
    assert reply.endswith(f"{wording.CUT}\n\n{filed(tracker)}")


def test_an_unclear_send_is_never_repeated(desk, sandbox, owner):
    sandbox.fault(owner, REPLY, drop=True, act=True)
    desk.say("/help")
    desk.wait_until_idle()
    desk.bot.refuse_sends()
    desk.say("/help")
    desk.wait_until_idle()
    desk.fall_due()

    assert deliveries(desk) == ["unclear", "unclear"]
    assert (len(desk.bot.reply_attempts()), len(desk.bot.replies())) == (2, 1)


@pytest.mark.past_limit("REPLY_ATTEMPTS")
def test_a_send_that_never_left_is_tried_again(desk, sandbox, owner, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_ATTEMPTS", 2)
    send, failures = transport.send, [transport.NotSent()]

    def unreachable_once(method, target, **options):
        if target.endswith(REPLY) and failures:
            raise failures.pop()
        return send(method, target, **options)

    monkeypatch.setattr(transport, "send", unreachable_once)
    desk.ask("/help")
    monkeypatch.setattr("connected_services.limits.THROTTLED_WAIT", 0)
    monkeypatch.setattr("connected_services.limits.THROTTLED_PAUSE", 0)
    sandbox.fault(owner, REPLY, times=3, status=429, json=RATE_LIMITED)
    desk.say("/help")

    assert deliveries(desk) == ["sent", "abandoned"]
    assert [attempt["status"] for attempt in desk.bot.reply_attempts()] == [200, 429, 429]


def test_a_reply_waits_out_the_rate_limit(desk, sandbox, owner, monkeypatch, short_backoff):
    monkeypatch.setattr(limits, "REPLY_ATTEMPTS", 1)
    sandbox.fault(owner, REPLY, times=2, status=429, json=RATE_LIMITED)

    desk.ask("/help")

    assert deliveries(desk) == ["sent"]
    assert [attempt["status"] for attempt in desk.bot.reply_attempts()] == [429, 429, 200]


@pytest.mark.past_limit("REPLY_TOKEN_USE")
def test_the_key_replies_when_the_token_is_old(desk, monkeypatch):
    expired = desk.bot.compose("/help", reply_claims={"exp": 1})
    desk.post(expired)
    desk.reply(expired)
    monkeypatch.setattr(limits, "REPLY_TOKEN_USE", -A_MOMENT)
    desk.ask("/help")

    attempts = [(each["bearer"], each["status"]) for each in desk.bot.reply_attempts()]
    assert attempts == [("reply_token", 401), ("agent_key", 200), ("agent_key", 200)]


@pytest.mark.past_limit("DIALOGUE_LEASE")
def test_a_killed_worker_repeats_no_write_and_no_reply(real_desk, fragile, sandbox, owner, tracker):
    in_order(owner, calls(write(tracker)), {"pieces": ["Fi", 60]}, says("Filed."))
    message = real_desk.say("File one")
    wait_until(lambda: len(asked(owner)) == 2)
    sandbox.fault(owner, REPLY, delay=30)
    cut_off = real_desk.say("/help")
    wait_until(real_desk.bot.reply_attempts)

    fragile.kill("worker")

    wait_until(lambda: real_desk.bot.replies(message))
    assert real_desk.reply(message) == f"Filed.\n\n{filed(tracker)}"
    attempts = [each["message_id"] for each in real_desk.bot.reply_attempts()]
    assert attempts == [cut_off.message_id, message.message_id]
    assert len(tracker.requests("POST")) == 1
    assert "may not have arrived" in real_desk.visitor.read_page(real_desk.page)


def test_nothing_is_answered_again_after_a_restore(shared_desk, owner, monkeypatch):
    with monkeypatch.context() as broker_down:
        broker_down.setattr(waking, "enqueue", lambda dialogue_id: None)
        shared_desk.say("Waiting at the backup")
        shared_desk.say("")
    since_the_backup = shared_desk.bot.compose("Answered since")

    restored.end_open_work()
    assert shared_desk.bot.redeliver(since_the_backup).status == 202
    shared_desk.fall_due()

    assert (deliveries(shared_desk), shared_desk.bot.reply_attempts(), asked(owner)) == (
        ["unclear"],
        [],
        [],
    )
    assert not Registration.objects.get(pk=shared_desk.id).lends_key
    Registration.objects.filter(pk=shared_desk.id).update(restored_at=timezone.now() - 5 * A_MOMENT)
    assert shared_desk.ask("/stop") == wording.NOTHING_TO_STOP


@pytest.mark.past_limit("MESSAGE_RETENTION")
def test_old_messages_and_unlinked_senders_are_forgotten(linked, settings):
    linked.ask("/help", sender="7")
    linked.ask("/help")
    linked.ask("/stop")
    linked.wait_until_idle()
    # Forgetting a sender whose link has ended would drop them to the key.
    Sender.objects.create(registration_id=linked.id, platform_id="8", link_id=uuid4())
    now, senders = timezone.now(), Sender.objects.filter(registration=linked.id)
    linked.messages.exclude(kind="stop").update(received_at=now - limits.MESSAGE_RETENTION)
    senders.update(seen_at=now - settings.CHAT_RETENTION - timedelta(days=1))

    sweep_channels()

    assert [message.kind for message in linked.messages] == ["stop"]
    assert {sender.platform_id for sender in senders} == {"5512", "8"}


def test_a_sender_who_cannot_be_deleted_does_not_block_the_rest(linked, settings):
    senders = Sender.objects.filter(registration=linked.id, platform_id__in=("7", "8"))
    for platform_id in ("7", "8"):
        Sender.objects.create(registration_id=linked.id, platform_id=platform_id)
    linked.wait_until_idle()
    senders.update(seen_at=timezone.now() - settings.CHAT_RETENTION - timedelta(days=1))

    with mock.patch.object(sweep, "locks", Gone=locks.Gone) as failing_once:
        failing_once.locked.side_effect = [RuntimeError, locks.locked(linked.id)]
        sweep_channels()

    assert senders.count() == 1
