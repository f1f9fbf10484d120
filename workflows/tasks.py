from uuid import UUID

from celery import shared_task

from workflows.runs import engine
from workflows.schedules import firing


@shared_task
def advance_run(run_id: str) -> None:
    engine.advance(UUID(run_id))


@shared_task
def advance_schedule(schedule_id: str, version: int) -> None:
    firing.advance(UUID(schedule_id), version)
