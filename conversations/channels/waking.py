"""Telling a worker that a dialogue needs it. If the broker loses that, the sweep says it again."""

from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from connected_services.execution.queue import publish_on_commit
from conversations.models import Turn
from conversations.models.channels import Dialogue, Message
from foundation.limits import REDELIVERY


def wake(dialogue_id: UUID) -> None:
    due_at = timezone.now() + REDELIVERY
    Dialogue.objects.filter(pk=dialogue_id).update(wakes=F("wakes") + 1, due_at=due_at)
    enqueue(dialogue_id)


def enqueue(dialogue_id: UUID) -> None:
    publish_on_commit("conversations.tasks.attend_dialogue", dialogue_id)


def on_turn_rested(turn: Turn, **signal: Any) -> None:
    """In the turn's own transaction, so that no answer can be missed."""
    if turn.conversation.is_in_channel:
        _wake_for(turn)


def on_turn_deleted(instance: Turn, **signal: Any) -> None:
    if instance.is_open:
        _wake_for(instance)


def _wake_for(turn: Turn) -> None:
    if message := Message.objects.filter(turn_id=turn.pk).first():
        wake(message.dialogue_id)
