from uuid import UUID

from celery import shared_task

from conversations.channels import attending, revocations
from conversations.turns import engine


@shared_task
def advance_turn(turn_id: str) -> None:
    engine.advance(UUID(turn_id))


@shared_task
def attend_dialogue(dialogue_id: str) -> None:
    attending.attend(UUID(dialogue_id))


@shared_task
def revoke_binding(revocation_id: str) -> None:
    revocations.carry_out(UUID(revocation_id))
