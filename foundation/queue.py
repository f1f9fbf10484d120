"""Sending work to Celery, and sweeping the database for work that is overdue.

A message carries only a row's id, and may be lost or repeated. The row says when it is next due,
so a sweep recovers from a lost message and from a lost worker alike.
"""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import TypeVar
from uuid import UUID

from celery import current_app
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from foundation import limits
from foundation.database import is_outage

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=Model)


def publish(task: str, row_id: UUID, *counters: int) -> None:
    """Send a message to the named Celery task once the current transaction has committed."""
    transaction.on_commit(partial(_send, task, row_id, *counters))


def sweep(
    rows: QuerySet[Row],
    handle: Callable[[Row], object],
    *,
    retry_after: timedelta | Callable[[Row], timedelta] | None = None,
    due_field: str = "due_at",
    grace: timedelta = timedelta(),
    unchanged: Sequence[str] = (),
) -> None:
    """Claim and handle a batch of the rows that are overdue by `grace`, oldest first.

    The claim postpones the row by `retry_after`, which defaults to `limits.REDELIVERY`. It fails
    if the row is no longer overdue, or if a field named in `unchanged` has changed since the row
    was read. So only one scheduler handles a row, and a row that raises cannot block the others.
    """
    overdue = rows.filter(**{f"{due_field}__lte": timezone.now() - grace})

    def claim_and_handle(row: Row) -> None:
        delay = retry_after(row) if callable(retry_after) else retry_after
        due_at = timezone.now() + (limits.REDELIVERY if delay is None else delay)
        as_read = overdue.filter(pk=row.pk, **{name: getattr(row, name) for name in unchanged})
        if as_read.update(**{due_field: due_at}):
            handle(row)

    for_batch(overdue.order_by(due_field), claim_and_handle)


def for_batch(
    rows: QuerySet[Row], handle: Callable[[Row], object], *, size: int | None = None
) -> None:
    """Handle one batch of rows. An error is logged, and only a database outage ends the batch."""
    for row in rows[: size or limits.SWEEP_BATCH]:
        try:
            handle(row)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Could not sweep %s %s", row._meta.model_name, row.pk)


def _send(task: str, row_id: UUID, *counters: int) -> None:
    try:
        current_app.send_task(task, [str(row_id), *counters])
    except (OperationalError, OSError):
        logger.warning("The broker is down; a sweep will deliver %s", row_id)
