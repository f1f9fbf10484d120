"""Timeouts, memories and sweeps. A row is aged or a limit lowered, so that nothing waits long."""

import socket
import time
from contextlib import ExitStack
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from approvals import delivery, lifecycle, notifications
from approvals import limits as approval_limits
from approvals.models import Approval, Delivery
from connected_services import limits
from connected_services.execution import ledger, sending
from connected_services.execution.sweep import sweep_calls
from connected_services.kept_credentials import KeptCredential
from connected_services.models import Call, VaultEntry
from connected_services.nyxid.credentials import Credential
from connected_services.tasks import advance_call
from foundation.database import Outage
from foundation.limits import REDELIVERY
from tests.support.client import outcome, refusal
from tests.support.studio import ok
from tests.support.timing import age, messages_lost

A_SECOND, LONG_AGO = timedelta(seconds=1), timedelta(days=1000)


@pytest.fixture
def deaf_server():
    """It listens, and neither accepts nor answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def ask_to_delete(agent, service, number=1):
    with messages_lost():
        asked = ok(agent.invoke(service, method="DELETE", relative_path=f"/{number}", wait=0))
    return Approval.objects.filter(call_id=asked["call_id"])


@pytest.mark.past_limit("CONNECT_TIMEOUT")
def test_connecting_has_a_time_limit(agent, settings, monkeypatch, deaf_server):
    monkeypatch.setattr(limits, "CONNECT_TIMEOUT", 0.05)
    monkeypatch.setattr(limits, "NYXID_TIMEOUT", 3600)
    settings.NYXID_URL = url_of(deaf_server)

    # These fill its backlog, so the next connection is never made.
    with ExitStack() as queued:
        for _ in range(3):
            client = queued.enter_context(socket.socket())
            client.setblocking(False)
            client.connect_ex(deaf_server.getsockname())

        assert refusal(agent.get("/api/me")) == (503, "NYXID_UNAVAILABLE")


@pytest.mark.past_limit("NYXID_TIMEOUT")
def test_nyxids_own_routes_have_a_time_limit(agent, sandbox, owner, monkeypatch):
    monkeypatch.setattr(limits, "NYXID_TIMEOUT", 0.1)
    sandbox.fault(owner, "/oauth/userinfo", delay=5)

    assert refusal(agent.get("/api/me")) == (503, "NYXID_UNAVAILABLE")


@pytest.mark.past_limit("KEY_OWNER_MEMORY")
def test_a_revoked_key_is_remembered_only_so_long(agent, sandbox):
    ok(agent.get("/api/me"))
    sandbox.revoke(agent.credential)
    later = time.time() + limits.KEY_OWNER_MEMORY + 1
    ok(agent.get("/api/me"))

    with mock.patch("django.core.cache.backends.locmem.time", time=lambda: later):
        assert agent.get("/api/me").status_code == 401


@pytest.mark.past_limit("DEFAULT_WAIT", "MAX_WAIT")
@pytest.mark.parametrize(
    ("asked", "seconds"), [(None, limits.DEFAULT_WAIT), (limits.MAX_WAIT + 1, limits.MAX_WAIT)]
)
def test_a_request_that_has_waited_long_enough_gets_its_call_as_it_stands(
    agent, echo, asked, seconds
):
    runs_out = mock.patch(
        "connected_services.execution.capacity._calls.wait_for_change", return_value=False
    )
    with messages_lost(), runs_out as waiting:
        response = agent.write(echo, wait=asked)

    assert (response.status_code, *outcome(response)) == (202, "pending", "not_started")
    assert seconds / 2 < waiting.call_args.args[2] <= seconds


@pytest.mark.past_limit("READ_RETRY_WAIT")
def test_a_read_does_not_wait_out_a_long_retry_after(agent, echo):
    echo.fault(respond={"status": 429, "headers": {"retry-after": limits.READ_RETRY_WAIT + 1}})

    assert (ok(agent.read(echo))["status"], len(echo.requests())) == ("failed", 1)


@pytest.mark.past_limit("ADMISSION_FRESHNESS")
def test_a_call_that_has_waited_is_checked_again(agent, echo):
    with messages_lost():
        call = ok(agent.write(echo, wait=0))
    echo.update(status="expired")
    age(call, limits.ADMISSION_FRESHNESS + A_SECOND)

    advance_call(call["call_id"])

    assert (outcome(agent.call(call)), echo.proxy_requests()) == (("error", "not_applied"), [])


@pytest.mark.past_limit("SWEEP_BATCH", "REDELIVERY")
def test_lost_messages_are_sent_again_a_batch_at_a_time(agent, echo, monkeypatch):
    monkeypatch.setattr("foundation.limits.SWEEP_BATCH", 2)
    with messages_lost():
        calls = [ok(agent.write(echo, title, wait=0)) for title in "abc"]
    rows = Call.objects.filter(pk__in=[call["call_id"] for call in calls])
    assert {row.due_at - row.queued_at for row in rows} == {REDELIVERY}
    # Before whatever other tests have left overdue.
    rows.update(due_at=timezone.now() - LONG_AGO)

    with mock.patch.object(ledger, "enqueue") as enqueue:
        sweep_calls()
        assert enqueue.call_count == 2
        sweep_calls()

    assert {sent.args[0] for sent in enqueue.call_args_list[:3]} == {row.pk for row in rows}
    rows.update(due_at=None)


@pytest.mark.past_limit("SWEEP_BATCH")
def test_approvals_expire_a_batch_at_a_time(agent, echo, monkeypatch):
    lifecycle.expire_overdue()
    monkeypatch.setattr("foundation.limits.SWEEP_BATCH", 1)
    both = ask_to_delete(agent, echo, 1) | ask_to_delete(agent, echo, 2)
    both.update(expires_at=timezone.now())

    for left in (1, 0):
        lifecycle.expire_overdue()
        assert both.filter(status="pending").count() == left


@pytest.mark.past_limit("NOTIFICATION_TIMEOUT", "NOTIFICATION_RETRY", "NOTIFICATION_REDELIVERY")
def test_a_receiver_that_never_answers_is_tried_later(
    agent, echo, settings, monkeypatch, deaf_server
):
    monkeypatch.setattr(approval_limits, "NOTIFICATION_TIMEOUT", 0.05)
    settings.APPROVAL_WEBHOOK_URL, settings.APPROVAL_WEBHOOK_SECRET = url_of(deaf_server), "secret"
    approval, before = ask_to_delete(agent, echo), timezone.now()

    def is_sent_again():
        with mock.patch("foundation.queue.publish") as publish:
            delivery.enqueue_overdue()
        return any(unsent.get().pk in each.args for each in publish.call_args_list)

    with messages_lost():
        notifications.notify(approval.get().pk)
    unsent = Delivery.objects.filter(asks_for=approval.get())
    assert before <= unsent.get().due_at - approval_limits.NOTIFICATION_REDELIVERY <= timezone.now()

    delivery.attempt(unsent.get().pk, 0)

    assert before <= unsent.get().due_at - approval_limits.NOTIFICATION_RETRY <= timezone.now()
    assert not is_sent_again()
    unsent.update(due_at=timezone.now())
    assert is_sent_again()
    unsent.delete()


@pytest.mark.past_limit("CREDENTIAL_GRACE", "TOKEN_EXPIRY_MARGIN")
def test_a_kept_credential_is_usable_only_so_long(db, sandbox, owner, settings):
    key, name = Credential(sandbox.key(owner)), f"test:{owner.id}"
    kept = KeptCredential(name, owner.id, "key:test")
    kept.keep(key)
    assert kept.usable().secret == key.secret

    later = timezone.now() + settings.APPROVAL_LIFETIME + limits.CREDENTIAL_GRACE
    with mock.patch("connected_services.vault.timezone", now=lambda: later):
        assert kept.usable() is None

    token = sandbox.token(owner, ttl=limits.TOKEN_EXPIRY_MARGIN.seconds)
    kept.keep(Credential(token))
    assert kept.usable() is None
    VaultEntry.objects.filter(name=name).delete()


@pytest.mark.past_limit("SAVE_PATIENCE")
def test_a_worker_holds_an_answer_only_so_long(agent, echo, monkeypatch, deadline_passes):
    monkeypatch.setattr(limits, "SAVE_PATIENCE", timedelta(0))
    with messages_lost():
        call = ok(agent.write(echo, wait=0))
    database_away = mock.patch.object(sending, "_save", side_effect=Outage())

    with database_away, pytest.raises(Outage):
        advance_call(call["call_id"])

    deadline_passes(call)
    assert (outcome(agent.call(call)), len(echo.requests())) == (
        ("uncertain", "may_have_changed"),
        1,
    )
