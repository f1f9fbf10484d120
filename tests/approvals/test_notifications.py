import hashlib
import hmac
import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest
from django.utils import timezone

from approvals import lifecycle, limits, notifications
from approvals.models import Approval
from tests.support.factories import ApproverFactory, ContactFactory
from tests.support.timing import at_once, messages_lost
from tests.support.waiting import wait_until

SECRET = "webhook-secret"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.headers["Aevatar-Signature"], body))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def webhook(settings):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status = [], 204
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.APPROVAL_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/private-hook"
        settings.APPROVAL_WEBHOOK_SECRET = SECRET
        yield server
        Approval.objects.update(notify_at=None)
        server.shutdown()


def delete(caller, service):
    return caller.write(service, "private-body", "/things/1", method="DELETE").json()


@pytest.fixture
def unnotified(webhook, agent, echo):
    """An approval whose notification task was lost."""
    with messages_lost():
        return Approval.objects.get(call_id=delete(agent, echo)["call_id"])


def an_hour_passes(approval):
    booked = Approval.objects.filter(pk=approval.pk).exclude(notify_at=None)
    booked.update(notify_at=timezone.now() - timedelta(hours=1))


def test_the_webhook_is_signed_and_links_to_the_page(webhook, agent, owner, echo):
    asked = delete(agent, echo)

    [(header, body)] = wait_until(lambda: webhook.received)

    fields = dict(part.split("=") for part in header.split(","))
    signed = hmac.new(SECRET.encode(), fields["t"].encode() + b"." + body, hashlib.sha256)
    assert fields["v1"] == signed.hexdigest()
    assert abs(time.time() - int(fields["t"])) < 300
    event = json.loads(body)
    assert (event["url"], event["approvers"]) == (asked["approval_url"], [owner.id])
    assert b"private-body" not in body


def test_silence_gets_one_notification_and_then_expiry(webhook, unnotified):
    at_once(*[lambda: notifications.notify(unnotified.pk)] * 4)
    an_hour_passes(unnotified)
    notifications.notify(unnotified.pk)
    Approval.objects.filter(pk=unnotified.pk).update(expires_at=timezone.now())
    lifecycle.expire_overdue()

    assert len(webhook.received) == 1
    assert Approval.objects.get(pk=unnotified.pk).status == "expired"


def test_a_notification_outlives_a_worker_that_dies_holding_it(webhook, unnotified):
    with mock.patch("httpx.stream", side_effect=SystemExit), pytest.raises(SystemExit):
        notifications.notify(unnotified.pk)

    an_hour_passes(unnotified)
    notifications.enqueue_overdue()

    assert len(wait_until(lambda: webhook.received)) == 1


@pytest.mark.past_limit("NOTIFICATION_ATTEMPTS")
def test_a_failing_receiver_is_tried_a_bounded_number_of_times(webhook, unnotified, person, caplog):
    webhook.status = 500
    for _ in range(limits.NOTIFICATION_ATTEMPTS + 2):
        notifications.notify(unnotified.pk)
        an_hour_passes(unnotified)

    assert len(webhook.received) == limits.NOTIFICATION_ATTEMPTS
    assert "failed" in caplog.text
    assert "private-hook" not in caplog.text
    assert person.decide({"approval_request_id": unnotified.pk}).status_code == 200


def test_a_closed_approval_is_not_announced(webhook, unnotified, person):
    person.decide({"approval_request_id": unnotified.pk}, approved=False)

    notifications.notify(unnotified.pk)

    assert webhook.received == []


def test_the_owner_gets_one_email_with_the_link(agent, person, owner, echo, settings, mailoutbox):
    settings.APPROVAL_EMAILS = True
    person.add_rule("ask")

    asked = delete(agent, echo)

    [email] = wait_until(lambda: mailoutbox)
    assert email.to == [owner.email]
    assert asked["approval_url"] in email.body
    assert "private-body" not in email.body


def test_an_organisations_approvers_get_the_email(
    api, sandbox, organisation, shared, settings, mailoutbox
):
    settings.APPROVAL_EMAILS = True
    approvers = [ContactFactory(subject=sandbox.user().id) for _ in range(2)]
    for approver in approvers:
        ApproverFactory(account=organisation.id, person=approver.subject)

    delete(api(sandbox.key(organisation, services=[shared])), shared)

    [email] = wait_until(lambda: mailoutbox)
    assert set(email.to) == {approver.email for approver in approvers}
