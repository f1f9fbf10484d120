"""Starts or reopens a turn. Call these functions inside `journal.locked`."""

from typing import Any

from django.db.models import QuerySet

from connected_services import limits as call_limits
from connected_services.callers import pending
from connected_services.callers.caller import Caller
from connected_services.llm import streaming
from conversations import content, journal
from conversations.models import Conversation, Step, Turn
from conversations.models.turns import StepStatus, TurnStatus
from conversations.turns import credentials
from foundation.refusals import Refusal
from foundation.text import one_line


def open_turns(conversation: Conversation) -> QuerySet[Turn]:
    return conversation.turns.filter(ended_at=None)


def require_idle(conversation: Conversation) -> None:
    """Refuse if the conversation has an open turn, other than one that is already stopping."""
    for turn in open_turns(conversation):
        if turn.status == TurnStatus.QUEUED or not turn.is_fenced:
            raise Refusal(
                "ACTIVE_TURN_REQUIRES_STEERING",
                "This conversation has a turn that has not ended.",
                "Wait for it, change its course with task.steer, or end it with task.stop.",
                status=409,
                turnId=str(turn.pk),
            )


def add_turn(caller: Caller, conversation: Conversation, prompt: str, **fields: Any) -> Turn:
    _require_room(caller)
    # The new turn replaces a blocked turn's remaining steps.
    left = Step.objects.filter(turn__conversation=conversation, status=StepStatus.PLANNED)
    left.filter(turn__number=conversation.last_turn, turn__status=TurnStatus.BLOCKED).update(
        status=StepStatus.CANCELLED
    )
    must_wait = "steers" in fields or open_turns(conversation).exists()
    conversation.last_turn += 1
    turn = conversation.turns.create(
        number=conversation.last_turn,
        status=TurnStatus.QUEUED if must_wait else TurnStatus.ACTIVE,
        **fields,
    )
    if turn.number == 1:
        content.put(content.title(conversation), one_line(prompt, call_limits.LABEL_CHARS))
    content.put(content.prompt(turn), prompt)
    _start(caller, turn)
    turn.save()
    return turn


def reopen(caller: Caller, turn: Turn) -> None:
    """Reopen the conversation's newest turn. Call it inside `journal.changing`."""
    _require_room(caller)
    turn.status, turn.ended_at = TurnStatus.ACTIVE, None
    turn.opened_after = turn.sequence
    _start(caller, turn)


def _require_room(caller: Caller) -> None:
    if refusal := streaming.why_unusable():
        raise refusal
    theirs = {"conversation__owner": caller.subject, "conversation__caller": caller.agent}
    pending.require_room(Turn.objects.filter(ended_at=None, **theirs), "turns")


def _start(caller: Caller, turn: Turn) -> None:
    conversation_id = str(turn.conversation_id)
    journal.emit(
        turn,
        "RUN_STARTED",
        conversationId=conversation_id,
        actorId=conversation_id,
        taskId=str(turn.task_id),
        runStarted={"threadId": conversation_id, "runId": str(turn.pk)},
    )
    credentials.keep(turn, caller.credential)
    journal.wake(turn)
