"""Telling a worker that a call needs it. A message holds an id, and may be lost or repeated."""

import logging
from uuid import UUID

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)


def enqueue(call_id: UUID) -> None:
    publish_on_commit("connected_services.tasks.advance_call", call_id)


def publish_on_commit(task: str, record_id: UUID, *counters: int) -> None:
    transaction.on_commit(lambda: _publish(task, record_id, *counters))


def _publish(task: str, record_id: UUID, *counters: int) -> None:
    try:
        current_app.send_task(task, [str(record_id), *counters])
    except (OperationalError, OSError):
        logger.warning("The broker is down; a sweep will deliver %s", record_id)
