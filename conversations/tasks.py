from uuid import UUID

from celery import shared_task

from conversations.channels import engine as channel_engine
from conversations.channels import revocations
from conversations.turns import engine


@shared_task
def advance_turn(turn_id: str) -> None:
    engine.advance(UUID(turn_id))


@shared_task
def attend_dialogue(dialogue_id: str) -> None:
    channel_engine.advance(UUID(dialogue_id))


@shared_task
def revoke_binding(revocation_id: str) -> None:
    revocations.attempt(UUID(revocation_id))
