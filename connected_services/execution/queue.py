"""Telling a worker that a call needs it. A message holds an id, and may be lost or repeated."""

import logging
from uuid import UUID

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)


def enqueue(call_id: UUID) -> None:
    transaction.on_commit(lambda: _publish(call_id))


def _publish(call_id: UUID) -> None:
    try:
        current_app.send_task("connected_services.tasks.advance_call", [str(call_id)])
    except (OperationalError, OSError):
        logger.warning("The broker is down; the sweep will deliver call %s", call_id)
