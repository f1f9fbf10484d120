from uuid import UUID

from celery import shared_task

from workflows import notices
from workflows.runs import engine
from workflows.schedules import firing, keys


@shared_task
def advance_run(run_id: str) -> None:
    engine.advance(UUID(run_id))


@shared_task
def advance_schedule(schedule_id: str, version: int) -> None:
    firing.advance(UUID(schedule_id), version)


@shared_task
def revoke_schedule_key(key_id: str) -> None:
    keys.revoke_with_a_sign_in(UUID(key_id))


@shared_task
def send_notice(notice_id: str, attempts: int) -> None:
    notices.send(UUID(notice_id), attempts)
