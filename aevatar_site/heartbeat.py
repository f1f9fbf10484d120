"""Heartbeats: a worker's while it is connected to the broker, a scheduler's while it sweeps."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import bootsteps
from django.db import Error, connection
from django.db.models.functions import Now

from aevatar_site.models import HEARTBEAT_INTERVAL, SchedulerHeartbeat, WorkerHeartbeat

logger = logging.getLogger(__name__)

# Set once this process has recorded its first heartbeat as a worker.
recorded = threading.Event()


def worker_name(pid: int) -> str:
    return f"{pid}@{socket.gethostname()}"


def beat_for_scheduler() -> None:
    """Record the scheduler's heartbeat. It runs as a sweep, so it stops if another sweep hangs."""
    name, beats = worker_name(os.getpid()), SchedulerHeartbeat.objects
    if not beats.filter(name=name, seen_at__gt=Now() - HEARTBEAT_INTERVAL).exists():
        SchedulerHeartbeat(name=name, seen_at=Now()).save()
        beats.expired().delete()


class Heartbeat(bootsteps.StartStopStep):
    """Records the worker's heartbeat from its own thread, so that a busy worker counts as alive."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    thread: threading.Thread | None = None

    def start(self, parent: Any) -> None:
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=_beat_until, args=[self.stopping], daemon=True)
        self.thread.start()

    def stop(self, parent: Any) -> None:
        if self.thread:
            self.stopping.set()
            self.thread.join()

    shutdown = stop


def _beat_until(stopping: threading.Event) -> None:
    name = worker_name(os.getpid())
    with _logging_database_errors():
        WorkerHeartbeat.objects.expired().delete()
    while not stopping.is_set():
        with _logging_database_errors():
            WorkerHeartbeat(name=name, seen_at=Now()).save()
            recorded.set()
        stopping.wait(HEARTBEAT_INTERVAL.total_seconds())
    with _logging_database_errors():
        WorkerHeartbeat.objects.filter(name=name).delete()


@contextmanager
def _logging_database_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        logger.warning("Could not record the worker's heartbeat: %s", type(error).__name__)
    finally:
        connection.close()
