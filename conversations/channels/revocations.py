"""Having NyxID revoke the bindings that are no longer used."""

import logging
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from connected_services import vault
from connected_services.nyxid import broker
from conversations import limits
from conversations.channels import secrets
from conversations.models.channels import Revocation
from foundation import queue
from foundation.limits import REDELIVERY

logger = logging.getLogger(__name__)


@transaction.atomic
def add(binding_id: str, *, by_worker: bool = True) -> Revocation:
    """Whoever does not leave it to a worker calls `carry_out`. The sweep stands behind both."""
    revocation = Revocation.objects.create(due_at=timezone.now() + REDELIVERY)
    secrets.put(secrets.binding(revocation), binding_id, limits.REVOCATION_PATIENCE)
    if by_worker:
        _enqueue(revocation)
    return revocation


def carry_out(revocation_id: UUID) -> bool:
    """False if it must be tried again."""
    if (revocation := Revocation.objects.filter(pk=revocation_id).first()) is None:
        return True
    if not (binding_id := secrets.get(secrets.binding(revocation))):
        logger.warning("NyxID never confirmed revocation %s", revocation.pk)
    elif not broker.revoke(binding_id):
        return False
    with transaction.atomic():
        vault.drop(secrets.binding(revocation))
        revocation.delete()
    return True


def sweep() -> None:
    queue.sweep(Revocation.objects.all(), _enqueue, retry_after=_backoff)


def _backoff(revocation: Revocation) -> timedelta:
    return min(max(timezone.now() - revocation.created_at, REDELIVERY), timedelta(hours=1))


def _enqueue(revocation: Revocation) -> None:
    queue.publish("conversations.tasks.revoke_binding", revocation.pk)
