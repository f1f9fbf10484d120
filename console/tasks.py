from uuid import UUID

from celery import shared_task

from console import key_revocation


@shared_task
def revoke_key(key_id: str) -> None:
    key_revocation.revoke_with_a_sign_in(UUID(key_id))
