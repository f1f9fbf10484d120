"""Enqueues the schedules that are due."""

from foundation import queue
from workflows import limits
from workflows.models import Schedule


def sweep_schedules() -> None:
    queue.sweep(
        Schedule.objects.all(),
        lambda due: queue.publish("workflows.tasks.advance_schedule", due.pk, due.version),
        retry_after=limits.FIRING_LEASE,
    )
