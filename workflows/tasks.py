from uuid import UUID

from celery import shared_task

from workflows.runs import engine


@shared_task
def advance_run(run_id: str) -> None:
    engine.advance(UUID(run_id))
