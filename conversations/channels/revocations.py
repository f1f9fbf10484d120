"""Revokes unused broker bindings at NyxID, with retries."""

import logging
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from connected_services import vault
from connected_services.nyxid import broker_bindings
from conversations import limits
from conversations.channels import secrets
from conversations.models.channels import Revocation
from foundation import queue
from foundation.limits import REDELIVERY

logger = logging.getLogger(__name__)


@transaction.atomic
def add(broker_binding_id: str, *, by_worker: bool = True) -> Revocation:
    """Record a revocation. Without `by_worker`, call `attempt` yourself. The sweep retries both."""
    revocation = Revocation.objects.create(due_at=timezone.now() + REDELIVERY)
    secrets.put(secrets.broker_binding(revocation), broker_binding_id, limits.REVOCATION_PATIENCE)
    if by_worker:
        _enqueue(revocation)
    return revocation


def attempt(revocation_id: UUID) -> bool:
    """Ask NyxID to revoke the broker binding. Return False if it must be tried again."""
    if (revocation := Revocation.objects.filter(pk=revocation_id).first()) is None:
        return True
    if not (broker_binding_id := secrets.get(secrets.broker_binding(revocation))):
        logger.warning("NyxID never confirmed revocation %s", revocation.pk)
    elif not broker_bindings.revoke(broker_binding_id):
        return False
    with transaction.atomic():
        vault.drop(secrets.broker_binding(revocation))
        revocation.delete()
    return True


def sweep() -> None:
    queue.sweep(Revocation.objects.all(), _enqueue, retry_after=_backoff)


def _backoff(revocation: Revocation) -> timedelta:
    return min(max(timezone.now() - revocation.created_at, REDELIVERY), timedelta(hours=1))


def _enqueue(revocation: Revocation) -> None:
    queue.publish("conversations.tasks.revoke_binding", revocation.pk)
