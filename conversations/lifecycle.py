"""Creates and deletes conversations, and deletes turns whose retention has ended."""

from contextlib import suppress

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from connected_services import audit
from connected_services.callers.caller import Caller
from connected_services.execution.actions import stop_call
from conversations import content, journal, waking
from conversations.access import ConversationNotFound
from conversations.models import Conversation, Turn
from conversations.models.conversations import Profile
from conversations.turns import endings
from conversations.turns.opening import open_turns
from foundation import queue
from foundation.refusals import invalid_arguments
from workflows.models import Workflow


def create(
    caller: Caller,
    profile: str = Profile.SERVICES,
    *,
    plan_gate: bool = False,
    workflow: Workflow | None = None,
    channel_label: str = "",
) -> Conversation:
    if plan_gate and profile != Profile.SERVICES:
        raise invalid_arguments("`planGate` is for the services profile. No other writes to one.")
    if workflow and profile != Profile.STUDIO:
        raise invalid_arguments("`workflowId` is for the studio profile.")
    return Conversation.objects.create(
        owner=caller.subject,
        caller=caller.agent,
        profile=profile,
        plan_gate=plan_gate,
        workflow=workflow,
        channel_label=channel_label,
    )


def delete(caller: Caller, conversation: Conversation) -> None:
    """Delete the conversation and cancel its unsent calls. All its calls stay in the ledger."""
    with journal.locked(conversation.pk, bump_version=False) as locked:
        under_way = [call for turn in open_turns(locked) for call in endings.unfinished_calls(turn)]
        audit.record_action(caller, "chat_deleted", f"conversation {conversation.pk}")
        for turn in open_turns(locked):
            waking.wake_dialogue_of(turn)
        _delete(locked)
    for call in under_way:
        stop_call(call, caller.subject if caller.is_person else "")


def drop_expired() -> None:
    queue.for_batch(_expired_turns().order_by(), _drop_turn)


def _expired_turns() -> QuerySet[Turn]:
    return Turn.objects.filter(ended_at__lt=timezone.now() - settings.CHAT_RETENTION)


def _drop_turn(turn: Turn) -> None:
    # Another scheduler, or its owner, may have deleted the conversation since.
    with (
        suppress(ConversationNotFound),
        journal.locked(turn.conversation_id, bump_version=False) as conversation,
    ):
        if _expired_turns().filter(pk=turn.pk).delete()[0]:
            content.drop(turn)
        if not conversation.turns.exists():
            _delete(conversation)


def _delete(conversation: Conversation) -> None:
    content.drop(conversation)
    conversation.delete()
