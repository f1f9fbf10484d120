"""Changes a conversation under its lock, and stores the events for clients in the same commit.

Locks are taken in this order: an approval, a call, a conversation, its turns. So nothing that
changes a call may run inside `changing`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from conversations import content
from conversations.access import ConversationNotFound
from conversations.models import Conversation, Turn
from foundation import queue
from foundation.limits import REDELIVERY


@contextmanager
def locked(conversation_id: UUID, *, bump_version: bool = True) -> Iterator[Conversation]:
    with transaction.atomic():
        rows = Conversation.objects.select_for_update(no_key=True)
        if (conversation := rows.filter(pk=conversation_id).first()) is None:
            raise ConversationNotFound
        yield conversation
        if bump_version:
            bump_state_version(conversation)


def bump_state_version(conversation: Conversation) -> None:
    conversation.state_version += 1
    conversation.updated_at = timezone.now()
    conversation.save()


@contextmanager
def changing(conversation: Conversation, turn_id: UUID) -> Iterator[Turn]:
    """Lock and yield the turn, then save it. The conversation must be `locked`."""
    turn = conversation.turns.select_for_update(no_key=True).filter(pk=turn_id).first()
    if turn is None:
        raise ConversationNotFound
    yield turn
    turn.save()


def emit(turn: Turn, type: str, **body: Any) -> None:
    turn.sequence += 1
    event = {"type": type, "turnId": str(turn.pk), "sequence": turn.sequence, **body}
    content.put(content.event(turn, turn.sequence), event)


def emit_custom(turn: Turn, name: str, payload: dict[str, Any]) -> None:
    emit(turn, "CUSTOM", custom={"name": name, "payload": payload})


def wake(turn: Turn) -> None:
    """Enqueue the turn. If the message is lost, the sweep sends another."""
    turn.wakes += 1
    turn.due_at = timezone.now() + REDELIVERY
    enqueue(turn.pk)


def wake_open_turns(conversation: Conversation, but: UUID | None = None) -> None:
    for turn_id in conversation.turns.filter(ended_at=None).values_list("pk", flat=True):
        if turn_id != but:
            with changing(conversation, turn_id) as turn:
                wake(turn)


def enqueue(turn_id: UUID) -> None:
    queue.publish("conversations.tasks.advance_turn", turn_id)
