"""The embedded broker, alone and under a real worker."""

import os
import queue
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import kombu
import pytest
from django.conf import settings
from kombu.exceptions import OperationalError

from aevatar_site import broker
from aevatar_site.celery import app
from tests.support.waiting import PATIENCE, wait_until

done = queue.Queue()
released = threading.Event()


@app.task
def report(number):
    done.put(number)


@app.task
def block():
    done.put("blocked")
    released.wait(PATIENCE)


def connect(folder):
    options = {**settings.CELERY_BROKER_TRANSPORT_OPTIONS, "folder": folder}
    return kombu.Connection(transport=settings.CELERY_BROKER_TRANSPORT, transport_options=options)


def publish(folder, numbers):
    with connect(folder) as connection:
        for number in numbers:
            report.apply_async([number], connection=connection)


def drain(folder):
    with connect(folder) as connection:
        messages = iter(lambda: connection.default_channel.basic_get("celery", no_ack=True), None)
        return [message.decode()[0][0] for message in messages]


def test_messages_arrive_in_order_and_leave_no_file(tmp_path):
    publish(tmp_path, range(20))

    assert drain(tmp_path) == list(range(20))
    assert list(tmp_path.iterdir()) == []


def test_messages_are_readable_by_their_owner_only(tmp_path):
    folder = tmp_path / "broker"
    publish(folder, [1])

    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600]


def test_competing_consumers_get_each_message_once(tmp_path):
    publish(tmp_path, range(300))

    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(drain, [tmp_path] * 4))

    assert sorted(number for share in shares for number in share) == list(range(300))


def test_half_written_files_do_not_hold_up_the_queue(tmp_path):
    (tmp_path / "1-killed.draft").write_text('{"body": "')
    (tmp_path / "2-power-cut.celery.json").touch()
    publish(tmp_path, [7])

    assert drain(tmp_path) == [7]


def test_a_new_consumer_removes_only_abandoned_drafts(tmp_path):
    abandoned, in_progress = tmp_path / "1.draft", tmp_path / "2.draft"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    in_progress.touch()

    with connect(tmp_path) as connection, connection.Consumer(kombu.Queue("celery")):
        assert list(tmp_path.iterdir()) == [in_progress]


def test_a_waiting_consumer_is_woken(tmp_path, monkeypatch):
    for pause in ("POLLING_INTERVAL", "LONGEST_WAIT"):
        monkeypatch.setattr(broker, pause, PATIENCE)
    received = []

    def consume():
        with (
            connect(tmp_path) as connection,
            connection.Consumer(kombu.Queue("celery"), on_message=received.append),
        ):
            connection.drain_events()

    with ThreadPoolExecutor(1) as pool:
        consumed = pool.submit(consume)
        wait_until(lambda: any(tmp_path.glob("listeners/*.pipe")))
        publish(tmp_path, [1])
        consumed.result(PATIENCE / 2)

    assert len(received) == 1


def test_an_unusable_folder_is_a_broker_outage(tmp_path):
    folder = tmp_path / "broker"
    with connect(folder) as connection:
        connection.connect()
        folder.rmdir()

        with pytest.raises(OperationalError):
            report.apply_async([1], connection=connection)


def test_a_worker_drains_a_burst_from_concurrent_producers(worker):
    with ThreadPoolExecutor(16) as producers:
        list(producers.map(report.delay, range(500)))

    assert sorted(done.get(timeout=PATIENCE) for _ in range(500)) == list(range(500))


def test_the_last_free_thread_takes_a_task(worker):
    try:
        for _ in range(settings.CELERY_WORKER_CONCURRENCY - 1):
            block.delay()
        for _ in range(settings.CELERY_WORKER_CONCURRENCY - 1):
            assert done.get(timeout=PATIENCE) == "blocked"

        report.delay(1)

        assert done.get(timeout=PATIENCE / 2) == 1
    finally:
        released.set()
