"""Wakes the worker of a channel's dialogue when a message arrives or its turn changes."""

from uuid import UUID

from django.db.models import F
from django.utils import timezone

from conversations.models import Turn
from conversations.models.channels import Dialogue, Message
from foundation import queue
from foundation.limits import REDELIVERY


def wake(dialogue_id: UUID) -> None:
    due_at = timezone.now() + REDELIVERY
    Dialogue.objects.filter(pk=dialogue_id).update(wakes=F("wakes") + 1, due_at=due_at)
    enqueue(dialogue_id)


def wake_dialogue_of(turn: Turn) -> None:
    """Call this in the transaction in which the turn ends, starts to wait or is deleted."""
    if turn.conversation.is_in_channel and (
        message := Message.objects.filter(turn_id=turn.pk).first()
    ):
        wake(message.dialogue_id)


def enqueue(dialogue_id: UUID) -> None:
    queue.publish("conversations.tasks.attend_dialogue", dialogue_id)
