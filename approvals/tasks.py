from uuid import UUID

from celery import shared_task

from approvals import delivery, notifications


@shared_task
def notify(approval_id: str) -> None:
    notifications.notify(UUID(approval_id))


@shared_task
def deliver(delivery_id: str, attempts: int) -> None:
    delivery.attempt(UUID(delivery_id), attempts)
