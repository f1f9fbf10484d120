import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from uuid import uuid4

from django.db import transaction

from connected_services.models import Call
from foundation import wakeups, watching
from tests.support.waiting import PATIENCE, wait_until


def test_each_listener_gets_every_message_once(tmp_path):
    listeners = [wakeups.Listener(tmp_path) for _ in range(2)]

    wakeups.wake(tmp_path, b"a")
    wakeups.wake(tmp_path, b"b")

    assert [each.wait(PATIENCE) for each in listeners] == [b"ab", b"ab"]
    assert [each.wait(0) for each in listeners] == [b"", b""]


def test_a_listener_that_does_not_read_holds_up_no_sender(tmp_path):
    listener, sent = wakeups.Listener(tmp_path), 1000

    for _ in range(sent):
        wakeups.wake(tmp_path, bytes(512))

    assert 0 < len(listener.wait(0)) < sent * 512


def test_no_pipe_outlasts_its_listener(tmp_path):
    os.mkfifo(killed := tmp_path / "killed.pipe")
    wakeups.Listener(tmp_path)
    assert list(tmp_path.iterdir()) == [killed]

    wakeups.wake(tmp_path)

    assert list(tmp_path.iterdir()) == []


def test_without_named_pipes_waiting_is_only_a_pause(tmp_path):
    with mock.patch.object(os, "mkfifo", side_effect=PermissionError):
        listener = wakeups.Listener(tmp_path)

    wakeups.wake(tmp_path)

    assert listener.wait(0.01) == b""


def test_a_change_is_announced_to_its_waiters_after_the_commit(db, monkeypatch):
    watch, pk, other = watching.Watch(Call, "version"), uuid4(), uuid4()
    polled = set()
    monkeypatch.setattr(watch, "_poll", lambda pks: polled.update(pks) or {})

    with ThreadPoolExecutor(2) as pool:
        first, second = (pool.submit(watch.wait_for_change, n, 0, PATIENCE) for n in (pk, other))
        wait_until(lambda: polled == {pk, other})
        with transaction.atomic():
            watching.announce_change(other)
            transaction.set_rollback(True)
        watching.announce_change(pk)

        assert first.result()
        assert not second.done()
        watching.announce_change(other)
