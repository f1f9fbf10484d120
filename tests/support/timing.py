"""Taking hold of when things happen to a call, in the test's own process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

from django.db import connection
from django.db.models import F

from aevatar_site.celery import app
from connected_services.execution import checkpoints
from connected_services.models import AuditEvent, Call
from tests.support.waiting import PATIENCE


@contextmanager
def paused(checkpoint, service):
    """Hold the service's first call at a checkpoint. Yields a function that waits for that."""
    first, arrived, released = threading.Lock(), threading.Event(), threading.Event()
    held = {}

    def hold(reached, call):
        is_wanted = (reached, call.user_service_id) == (checkpoint, service.id)
        if is_wanted and first.acquire(blocking=False):
            held["call_id"] = str(call.pk)
            arrived.set()
            released.wait(PATIENCE)

    def arrival():
        assert arrived.wait(PATIENCE), f"No call reached {checkpoint}"
        return held

    checkpoints.reached.register(hold)
    try:
        yield arrival
    finally:
        released.set()
        checkpoints.reached.unregister(hold)


def messages_lost():
    """Nothing reaches the broker, so a test can run the worker's task itself."""
    return mock.patch.object(app, "send_task")


def age(document, by):
    """Move everything that has happened to a call into the past."""
    times = ("created_at", "queued_at", "sent_at", "ended_at", "unclear_at", "due_at")
    Call.objects.filter(pk=document["call_id"]).update(**{name: F(name) - by for name in times})


def events(document):
    trail = AuditEvent.objects.filter(call_id=document["call_id"]).order_by("id")
    return [event.event for event in trail]


def at_once(*actions):
    """Run the actions side by side, and return their results in order."""
    start = threading.Barrier(len(actions))

    def run(action):
        start.wait(PATIENCE)
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
