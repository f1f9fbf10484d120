from uuid import UUID

from celery import shared_task

from approvals import notifications


@shared_task
def notify(approval_id: str) -> None:
    notifications.notify(UUID(approval_id))
