"""Acting as a conversation's caller, after the request that began the turn has gone."""

from django.conf import settings
from django.utils import timezone

from connected_services import kept_credentials, vault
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
    """Only the caller can bring a fresh token."""


def keep(turn: Turn, credential: Credential) -> None:
    if not turn.conversation.is_in_channel:
        kept_credentials.keep(content.credential(turn), credential)


def keep_key_through_wait(turn: Turn) -> None:
    """A token ends at its own time. A key lasts as long as the turn's next wait can."""
    if _acts_by_key(turn.conversation):
        longest = max(settings.APPROVAL_LIFETIME, limits.TURN_PATIENCE) + CREDENTIAL_GRACE
        vault.keep_until(content.credential(turn), timezone.now() + longest)


def drop(turn: Turn) -> None:
    vault.drop(content.credential(turn))


def caller_of(turn: Turn) -> Caller:
    """Never a person, whoever began the turn: a model decides nothing in their name."""
    conversation = turn.conversation
    if conversation.is_in_channel:
        credential = channel_credential.first(conversation)
    else:
        credential = kept_credentials.usable(content.credential(turn))
    if credential is None:
        raise Expired
    caller = Caller(
        *conversation.identity, credential, through=conversation.channel_label or "Chat"
    )
    # A delegation token is renewed here, before anything is asked with it.
    if caller.credential is not credential:
        keep(turn, caller.credential)
    return caller


def could_be_renewed(turn: Turn, refusal: Refusal) -> bool:
    """A token that NyxID refuses can be replaced by its caller. A key cannot."""
    conversation = turn.conversation
    has_token = not (_acts_by_key(conversation) or conversation.is_in_channel)
    return refusal.status_code == 401 and has_token


def _acts_by_key(conversation: Conversation) -> bool:
    return conversation.caller.startswith("key:")
