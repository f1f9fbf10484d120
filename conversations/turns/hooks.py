"""The functions that conversations register with the executor's hooks."""

from contextlib import suppress

from connected_services.models import Call
from conversations import journal
from conversations.access import ConversationNotFound
from conversations.models import Conversation, Step
from conversations.models.conversations import Profile
from conversations.models.turns import PlanStatus, StepStatus
from conversations.tools import keys
from foundation.refusals import Refusal

_WITHDRAWN = (StepStatus.CANCELLED, StepStatus.SKIPPED)


def conversation_of(call: Call) -> Conversation | None:
    if (conversation_id := keys.conversation_id_of(call)) is None:
        return None
    theirs = Conversation.objects.filter(owner=call.owner, caller=call.caller)
    return theirs.filter(pk=conversation_id).first()


def may_send(call: Call) -> bool:
    """Refuse a call whose turn was stopped, or that needs a confirmed plan and has none."""
    if keys.conversation_id_of(call) is None:
        return True
    conversation = conversation_of(call)
    wanting = Step.objects.filter(key=call.idempotency_key, turn__is_fenced=False).exclude(
        status__in=_WITHDRAWN
    )
    if conversation is None or not wanting.exists():
        message = "The turn has been stopped, or has moved past this call."
        raise Refusal("CHAT_TURN_ENDED", message, "Ask for it again.", status=409)
    if call.is_read or (conversation.profile == Profile.SERVICES and not conversation.plan_gate):
        return True
    confirmed = wanting.filter(
        plan__status=PlanStatus.CONFIRMED, request_digest=call.request_digest
    )
    if not confirmed.exists():
        message = "No confirmed plan holds this exact request."
        raise Refusal("CHAT_PLAN_MISMATCH", message, "Propose it again.", status=409)
    return True


def wake_turns(call: Call) -> None:
    """Wake the conversation's open turns, in the transaction that changes the call."""
    if found := conversation_of(call):
        with suppress(ConversationNotFound), journal.locked(found.pk) as conversation:
            journal.wake_open_turns(conversation)
