from uuid import UUID

from celery import shared_task

from workflows.runs import engine
from workflows.schedules import firing
from workflows.triggers import dispatch


@shared_task
def advance_run(run_id: str) -> None:
    engine.advance(UUID(run_id))


@shared_task
def advance_schedule(schedule_id: str, version: int) -> None:
    firing.advance(UUID(schedule_id), version)


@shared_task
def advance_trigger(trigger_id: str) -> None:
    dispatch.advance(UUID(trigger_id))
