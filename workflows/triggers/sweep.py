"""Enqueues the triggers that have deliveries waiting, and expires those that waited too long."""

from django.db.models import Exists, OuterRef
from django.utils import timezone

from foundation import queue
from workflows import limits
from workflows.models import Delivery, Trigger
from workflows.models.triggers import DeliveryStatus
from workflows.triggers import dispatch


def sweep_triggers() -> None:
    waiting = Delivery.objects.filter(status=DeliveryStatus.WAITING).order_by()
    overdue = waiting.filter(created_at__lte=timezone.now() - limits.DELIVERY_WAIT)
    queue.for_batch(overdue, dispatch.expire)
    queue.sweep(
        Trigger.objects.filter(Exists(waiting.filter(trigger=OuterRef("pk"))), enabled=True),
        lambda trigger: Trigger.enqueue(trigger.pk),
    )
