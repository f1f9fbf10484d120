from uuid import UUID

from celery import shared_task

from conversations.turns import engine


@shared_task
def advance_turn(turn_id: str) -> None:
    engine.advance(UUID(turn_id))
