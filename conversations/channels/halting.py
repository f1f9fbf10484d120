"""Stops the turns that answer messages, and drops the messages that wait."""

from contextlib import suppress
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from connected_services.callers.caller import Caller
from connected_services.nyxid.credentials import Credential
from conversations import waking
from conversations.channels import outbox, wording
from conversations.models import Turn
from conversations.models.channels import Fate, Kind, Message, Stage
from conversations.turns import actions
from foundation.refusals import Refusal


def halt(messages: QuerySet[Message], why: Fate) -> bool:
    """Stop the messages' turns after the commit, since that changes calls. Hold the bot's lock."""
    running = [each for each in messages.filter(stage=Stage.RUNNING) if _has_open_turn(each)]
    for message in running:
        Message.objects.filter(pk=message.pk, fate="").update(fate=why)
        transaction.on_commit(partial(stop_turn, message.turn_id))
        # If this process is lost first, the dialogue's worker stops it.
        waking.wake(message.dialogue_id)
    return bool(running)


def drop_waiting(messages: QuerySet[Message], why: Fate) -> bool:
    """Close the prompts that have not started a turn. Hold the bot's lock."""
    waiting = list(messages.filter(kind=Kind.PROMPT, stage=Stage.WAITING))
    for message in waiting:
        outbox.close(message, why, wording.NOT_RUN[why])
        waking.wake(message.dialogue_id)
    return bool(waiting)


def stop_turn(turn_id: UUID | None) -> None:
    turns = Turn.objects.select_related("conversation").filter(ended_at=None, is_fenced=False)
    if turn_id and (turn := turns.filter(pk=turn_id).first()):
        # Stopping asks nothing of NyxID, and must work when no credential can be had.
        caller = Caller(*turn.conversation.identity, Credential(""))
        # The conversation may have been deleted since.
        with suppress(Refusal):
            actions.stop(caller, turn)


def _has_open_turn(message: Message) -> bool:
    # A message stays running until a worker reports its turn, which may have ended long before.
    return bool(message.turn_id and Turn.objects.filter(pk=message.turn_id, ended_at=None).exists())
