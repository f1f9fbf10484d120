"""Who may see and continue a conversation. Another caller's is reported as not found."""

from uuid import UUID

from django.db.models import QuerySet

from approvals.models import Approver
from connected_services.callers.caller import Caller
from conversations.models import Conversation, Turn
from foundation.refusals import Forbidden, Refusal


class ConversationNotFound(Refusal):
    def __init__(self) -> None:
        message = "This caller has no such conversation."
        next_action = "Leave conversationId out to begin a new one."
        super().__init__("CONVERSATION_NOT_FOUND", message, next_action, status=404)


def visible_conversations(caller: Caller) -> QuerySet[Conversation]:
    """Return an agent's own conversations, or all those of a person and their approved accounts."""
    if caller.is_person:
        return Conversation.objects.filter(
            owner__in=Approver.objects.owners_seen_by(caller.subject)
        )
    # Having a bot's key does not give access to what its senders wrote.
    return Conversation.objects.filter(owner=caller.subject, caller=caller.agent, channel_label="")


def get_conversation(caller: Caller, conversation_id: UUID) -> Conversation:
    if conversation := visible_conversations(caller).filter(pk=conversation_id).first():
        return conversation
    raise ConversationNotFound


def get_turn(conversation: Conversation, turn_id: UUID | None = None) -> Turn:
    """Return the turn with this id, or the newest turn."""
    turns = conversation.turns.filter(pk=turn_id) if turn_id else conversation.turns
    if turn := turns.last():
        return turn
    message = "The conversation has no such turn."
    raise Refusal("TURN_NOT_FOUND", message, "Take a turnId from its state.", status=404)


def is_own(caller: Caller, conversation: Conversation) -> bool:
    return caller.identity == conversation.identity


def require_own(caller: Caller, conversation: Conversation) -> None:
    if not is_own(caller, conversation):
        raise Forbidden(
            "credential_denied",
            "A conversation only ever acts with the credential of the caller that began it.",
            "Have that caller do this, or begin a conversation of your own.",
        )
