import hashlib
import hmac
import json
import re
import time
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone
from requests.adapters import HTTPAdapter

from approvals import delivery, lifecycle, limits, notifications
from approvals.channels.inert import without_markup
from approvals.models import Approval, Delivery
from tests.support.client import as_agent
from tests.support.factories import ApproverFactory, ContactFactory
from tests.support.receivers import SMTP_PASSWORD, WEBHOOK_SECRET
from tests.support.stack import Stack
from tests.support.timing import at_once, messages_lost
from tests.support.waiting import wait_until
from workflows import notices

REQUESTED, DECIDED = "approval.requested", "approval.decided"
HOSTILE = "<!channel> @everyone <b>*x*</b> [y](https://evil.example) _z_ :tada: &lt;"


@pytest.fixture(autouse=True)
def _nothing_left_over(db):
    """Another test's messages would reach this one's servers."""
    Approval.objects.exclude(notify_at=None).update(notify_at=None)
    Delivery.objects.all().delete()


@pytest.fixture
def chats(settings, receiver):
    servers = [receiver(), receiver()]
    settings.APPRISE_URLS = tuple(f"mmost://{each.address}/private-token" for each in servers)
    return servers


def delete(caller, service):
    arguments = {"method": "DELETE", "query": {"q": "private-query"}}
    return caller.write(service, "private-body", "/things/1", **arguments).json()


@pytest.fixture
def unnotified(webhook, agent, echo):
    """An approval whose notification task was lost."""
    with messages_lost():
        return Approval.objects.get(call_id=delete(agent, echo)["call_id"])


def announced(asked):
    with messages_lost():
        notifications.notify(asked["approval_request_id"])


def attempt_all():
    """Do the worker's part in this thread, so that it is over when this returns."""
    for each in Delivery.objects.all():
        delivery.attempt(each.pk, each.attempts)


def ask_and_attempt(caller, service):
    with messages_lost():
        asked = delete(caller, service)
    announced(asked)
    attempt_all()
    return asked


def swept_an_hour_later():
    earlier = timezone.now() - timedelta(hours=1)
    Approval.objects.exclude(notify_at=None).update(notify_at=earlier)
    Delivery.objects.update(due_at=earlier)
    notifications.enqueue_overdue()
    delivery.enqueue_overdue()


def assert_signed(headers, body):
    fields = dict(part.split("=") for part in headers["Aevatar-Signature"].split(","))
    signed = hmac.new(WEBHOOK_SECRET.encode(), fields["t"].encode() + b"." + body, hashlib.sha256)
    assert fields["v1"] == signed.hexdigest()
    assert abs(time.time() - int(fields["t"])) < 300


def test_every_channel_names_the_agent_and_links_to_the_page(
    webhook, smtp, chats, named, owner, tracker
):
    asked = delete(named, tracker)

    wait_until(lambda: all(each.received for each in (webhook, smtp, *chats)))

    [(recipients, email)], [event] = smtp.received, webhook.events()
    assert (recipients, email.get_content_type()) == ([owner.email], "text/plain")
    assert (event["type"], event["approvers"]) == (REQUESTED, [owner.id])
    assert_signed(*webhook.received[0])
    for text in (email.get_content(), json.dumps(event), *(c.events()[0]["text"] for c in chats)):
        assert "Triage bot" in text
        assert "DELETE /things/1" in text
        assert asked["approval_url"] in text
        assert "private" not in text


@pytest.mark.parametrize("failing", range(4))
def test_a_channel_that_fails_repeats_no_others_message(
    webhook, smtp, chats, agent, owner, echo, caplog, failing
):
    servers = [webhook, *chats, smtp]
    servers[failing].status, servers[failing].full = 500, {owner.email}
    ask_and_attempt(agent, echo)
    attempt_all()

    servers[failing].status, servers[failing].full = 200, set()
    swept_an_hour_later()
    wait_until(lambda: not Delivery.objects.exists())

    posts = [3 if each is servers[failing] else 1 for each in servers[:3]]
    assert [len(each.received) for each in servers] == [*posts, 1]
    name = ["the webhook", "Apprise URL 1", "Apprise URL 2", "email"][failing]
    assert caplog.text.count(f"by {name} failed") == 2
    assert "private" not in caplog.text


def test_each_approver_gets_their_own_email_and_their_own_retries(
    api, sandbox, organisation, shared, smtp
):
    first, second = (ContactFactory(subject=sandbox.user().id) for _ in range(2))
    for subject in (first.subject, second.subject, sandbox.user("No address").id):
        ApproverFactory(account=organisation.id, person=subject)
    smtp.full = {second.email}

    ask_and_attempt(api(sandbox.key(organisation, services=[shared])), shared)
    assert smtp.recipients() == [[first.email]]
    smtp.full = set()
    attempt_all()

    assert (smtp.recipients(), Delivery.objects.count()) == (
        sorted([[first.email], [second.email]]),
        0,
    )
    assert second.email not in smtp.received[0][1].as_string()
    assert first.email not in smtp.received[1][1].as_string()


def test_a_rules_approvers_are_asked_and_the_end_names_them_all(
    webhook, smtp, api, sandbox, person, agent, echo
):
    users = [sandbox.user(), sandbox.user()]
    emails = [[ContactFactory(subject=user.id).email] for user in users]
    person.add_rule("ask", approvers=[user.id for user in users], approvals_needed=2)
    with messages_lost():
        asked = agent.write(echo).json()
    announced(asked)

    for user in users:
        attempt_all()
        assert (smtp.recipients(), webhook.events(DECIDED)) == (sorted(emails), [])
        api(sandbox.token(user)).decide(asked).raise_for_status()

    [event] = wait_until(lambda: webhook.events(DECIDED))
    assert (event["approved_by"], event["decided_by"]) == (sorted(u.id for u in users), users[1].id)


@pytest.mark.parametrize("status", ["approved", "denied", "expired", "withdrawn"])
def test_only_the_webhook_hears_of_the_end_even_if_the_broker_loses_it(
    webhook, smtp, chats, agent, person, owner, echo, status
):
    asked = ask_and_attempt(agent, echo)

    with messages_lost():
        if status == "expired":
            Approval.objects.filter(call_id=asked["call_id"]).update(expires_at=timezone.now())
            lifecycle.expire_overdue()
        elif status == "withdrawn":
            agent.act(asked, "cancel").raise_for_status()
        else:
            person.decide(asked, status == "approved", reason="private-reason").raise_for_status()
        assert person.decide(asked).status_code == 409
    swept_an_hour_later()
    wait_until(lambda: not Delivery.objects.exists())

    [event] = (each for each in webhook.events(DECIDED) if each["call_id"] == asked["call_id"])
    decider = owner.id if status in ("approved", "denied") else None
    assert (event["status"], event["decided_by"]) == (status, decider)
    assert event["approval_id"] == asked["approval_request_id"]
    assert "private" not in json.dumps(event)
    assert_signed(*webhook.received[-1])
    assert [len(each.received) for each in (smtp, *chats)] == [1, 1, 1]


def test_repeated_tasks_send_one_message(webhook, unnotified):
    webhook.status = 500
    with messages_lost():
        at_once(*[lambda: notifications.notify(unnotified.pk)] * 4)
    unsent = Delivery.objects.get()

    at_once(*[lambda: delivery.attempt(unsent.pk, 0)] * 4)

    assert len(webhook.received) == 1


def test_a_lost_notification_is_swept_up(webhook, unnotified):
    swept_an_hour_later()

    assert len(wait_until(lambda: webhook.received)) == 1


def test_a_notification_outlives_a_worker_that_dies_holding_it(webhook, agent, echo):
    with mock.patch("httpx.stream", side_effect=SystemExit), pytest.raises(SystemExit):
        ask_and_attempt(agent, echo)

    swept_an_hour_later()

    assert len(wait_until(lambda: webhook.received)) == 1


@pytest.mark.past_limit("NOTIFICATION_ATTEMPTS")
def test_a_failing_receiver_is_tried_a_bounded_number_of_times(
    webhook, agent, echo, person, caplog
):
    webhook.status = 500
    asked = ask_and_attempt(agent, echo)
    for _ in range(limits.NOTIFICATION_ATTEMPTS + 1):
        attempt_all()

    assert (len(webhook.received), Delivery.objects.count()) == (limits.NOTIFICATION_ATTEMPTS, 0)
    assert caplog.text.count("it answered 500. Giving up") == 1
    with messages_lost():
        assert person.decide(asked).status_code == 200


def test_a_closed_approval_is_no_longer_asked_for(webhook, agent, person, echo):
    webhook.status = 500
    tried = ask_and_attempt(agent, echo)
    webhook.status, webhook.received = 200, []

    with messages_lost():
        person.decide(tried, approved=False)
        person.decide(untried := delete(agent, echo), approved=False)
    announced(untried)
    attempt_all()

    assert [event["type"] for event in webhook.events()] == [DECIDED, DECIDED]


def test_a_retry_finds_its_url_in_a_reordered_list_and_is_dropped_with_it(
    chats, agent, echo, settings, receiver
):
    for each in chats:
        each.status = 500
    ask_and_attempt(agent, echo)
    assert "private" not in str(list(Delivery.objects.values()))
    chats[1].status, added = 200, receiver()

    settings.APPRISE_URLS = (settings.APPRISE_URLS[1], f"mmost://{added.address}/token")
    attempt_all()

    assert [len(each.received) for each in (*chats, added)] == [1, 2, 0]
    assert not Delivery.objects.exists()


def test_a_notice_takes_the_same_channels(webhook, smtp, chats, sandbox):
    contact, title = ContactFactory(subject=sandbox.user().id), "“@here” is blocked"
    webhook.status = 500

    notices.add(contact.subject, "schedule.blocked", title, "/admin/")
    with messages_lost():
        notices.sweep_notices()
    Delivery.objects.exclude(event__person=contact.subject).delete()
    attempt_all()
    attempt_all()

    assert [event["title"] for event in webhook.events()] == [title, title]
    assert [(to, email["Subject"]) for to, email in smtp.received] == [([contact.email], title)]
    for chat in chats:
        [message] = chat.events()
        assert "here” is blocked" in message["text"]
        assert "@" not in message["text"]


def strings_in(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1/B1/token",
        "slack://T1/B1/token?blocks=yes",
        "workflows://127.0.0.1/workflow/signature",
        "tgram://123456789:abcdefg_hijklmnop/100",
        "tgram://123456789:abcdefg_hijklmnop/100?format=markdown",
        f"discord://{'1' * 20}/{'a' * 64}",
        f"discord://{'1' * 20}/{'a' * 64}?format=markdown",
        "mmost://127.0.0.1/token",
    ],
)
def test_a_name_is_no_mention_markup_or_link_in_a_chat(
    api, person, tracker, settings, receiver, monkeypatch, url
):
    chat, send = receiver(), HTTPAdapter.send
    chat.answer = b"ok" if url.startswith("slack") else b'{"ok": true, "result": {}}'

    def send_to_the_mock(adapter, request, **options):
        request.url = f"http://{chat.address}/"
        return send(adapter, request, **options | {"proxies": {}})

    # Most of these services have a fixed address.
    monkeypatch.setattr(HTTPAdapter, "send", send_to_the_mock)
    settings.APPRISE_URLS = (url,)

    asked = ask_and_attempt(as_agent(api, person.make_agent(tracker, name=HOSTILE)), tracker)

    [message] = chat.events()
    sent = "\n".join(strings_in(message))
    assert asked["approval_url"] in sent
    # Backslashes are Apprise's escapes for a service that reads Markdown.
    shown = sent.replace("\\", "")
    assert without_markup(HOSTILE) in shown
    for live in (
        "<!channel",
        "@everyone",
        "<b>*",
        "*x*",
        "[y]",
        "evil.example",
        "_z_",
        ":tada",
        "&lt",
    ):
        assert live not in shown
    assert not Delivery.objects.exists()


def test_the_only_link_in_an_email_is_the_page(api, person, tracker, smtp):
    name = "Approve at https://evil.example or www.evil.example"

    asked = ask_and_attempt(as_agent(api, person.make_agent(tracker, name=name)), tracker)

    [(_, email)] = smtp.received
    assert re.findall(r"\w+://\S+|www\.\S+", email.get_content()) == [asked["approval_url"]]


def test_ordinary_text_reads_as_it_is():
    text = "Request: POST /v1/create_issue/7 on Tracker (a-b, personal), at 10:30. It's 1.5%."

    assert without_markup(text) == text


def test_a_running_gateway_reads_its_settings_and_logs_no_secret(
    api, sandbox, owner, echo, smtp, receiver, tmp_path
):
    hook, chat, broken = receiver(), receiver(), receiver()
    broken.status = 500
    env = {
        "EMAIL_URL": smtp.url,
        "AEVATAR_WEBHOOK_URL": f"http://{hook.address}/private-hook",
        "AEVATAR_WEBHOOK_SECRET": WEBHOOK_SECRET,
        "AEVATAR_APPRISE_URLS": f"json://{chat.address}/a,json://me:private@{broken.address}/private"
        "\n unknown://private",
    }

    with Stack(tmp_path, sandbox.url, "sqlite", env) as stack:
        delete(api(sandbox.key(owner, services=[echo]), stack.url), echo)
        wait_until(lambda: hook.received and chat.received and smtp.received)
        wait_until(lambda: all(f"Apprise URL {n} failed" in stack.logs() for n in (2, 3)))

        assert smtp.recipients() == [[owner.email]]
        for secret in ("private", SMTP_PASSWORD, WEBHOOK_SECRET):
            assert secret not in stack.logs()
