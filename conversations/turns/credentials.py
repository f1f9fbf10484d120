"""The credential that a turn acts with after the request that started it has ended."""

from django.conf import settings
from django.utils import timezone

from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.limits import CREDENTIAL_GRACE
from connected_services.nyxid.credentials import Credential
from conversations import content, limits
from conversations.models import Conversation, Turn
from foundation.hooks import Hook
from foundation.refusals import Refusal

# Returns the current credential of a channel's conversation, or raises a Refusal.
channel_credential: Hook[[Conversation], Credential] = Hook()


class Expired(Exception):
    """The turn's credential has expired, and only its caller can supply a new one."""


def keep(turn: Turn, credential: Credential) -> None:
    if not turn.conversation.is_in_channel:
        content.credential(turn).keep(credential)


def extend_key(turn: Turn) -> None:
    """Keep an Agent Key for as long as the turn's next wait can last. A token is left to expire."""
    if (kept := content.credential(turn)).is_key:
        longest = max(settings.APPROVAL_LIFETIME, limits.TURN_PATIENCE) + CREDENTIAL_GRACE
        kept.keep_until(timezone.now() + longest)


def caller_of(turn: Turn) -> Caller:
    """Return the turn's caller. It never counts as a person, so the model can approve nothing."""
    conversation, caller = turn.conversation, None
    if not conversation.is_in_channel:
        caller = content.credential(turn).caller(through="Chat")
    elif credential := _channel_credential(conversation):
        caller = Caller(*conversation.identity, credential, through=conversation.channel_label)
        # A failed token refresh must be raised here, before the credential is used.
        _ = caller.credential
    if caller is None:
        raise Expired
    return caller


def _channel_credential(conversation: Conversation) -> Credential | None:
    standing.require_may_act(*conversation.identity)
    return channel_credential.first(conversation)


def should_park(turn: Turn, refusal: Refusal) -> bool:
    """Return whether to wait for a new token. Nobody can resume a channel's turn with one."""
    return content.credential(turn).should_park(refusal) and not turn.conversation.is_in_channel
