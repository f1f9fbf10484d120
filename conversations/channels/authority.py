"""Decides whom a channel acts as: a linked sender, or else the bot's key if its owner shares it.

This is fixed when a message arrives. If that authority is withdrawn, no other replaces it.
"""

import time
from uuid import UUID

from connected_services import vault
from connected_services.callers import bearer, tokens
from connected_services.callers.caller import Caller
from connected_services.models import Call
from connected_services.nyxid import broker_bindings
from connected_services.nyxid.credentials import Credential
from conversations import limits
from conversations.channels import links, locks, secrets, wording
from conversations.models import Conversation
from conversations.models.channels import Dialogue, Fate, Link, Message, Registration
from conversations.turns import hooks
from foundation.refusals import BadGateway, Refusal, Unavailable

_FIRST_PAUSE = 0.25


class Withdrawn(Refusal):
    def __init__(self, fate: Fate) -> None:
        message = "The link or the bot's key that this relied on can no longer be used."
        super().__init__("CHANNEL_AUTHORITY_WITHDRAWN", message, wording.ASK_AGAIN, status=409)
        self.fate = fate


def caller_for(message: Message) -> Caller:
    """Return the message's caller with a new token, so that a revocation at NyxID is noticed."""
    if message.link_id is None:
        return _key_caller(message.registration_id)
    link = _link(message.link_id)
    vault.drop(secrets.token(link))
    return Caller(*_identity(link), _token(link))


def require_authority(
    registration_id: UUID, link_id: UUID | None, identity: tuple[str, str]
) -> None:
    """Raise `Withdrawn` unless the link or the key still has this identity. NyxID is not called."""
    now = _identity(_link(link_id)) if link_id else _key_caller(registration_id).identity
    if now != identity:
        raise Withdrawn(Fate.KEY_WITHDRAWN)


def credential_for(conversation: Conversation) -> Credential:
    dialogue = _dialogue_of(conversation)
    if dialogue.link_id:
        return _token(_link(dialogue.link_id))
    caller = _key_caller(dialogue.sender.registration_id)
    if caller.identity != conversation.identity:
        raise Withdrawn(Fate.KEY_WITHDRAWN)
    return caller.credential


def may_send(call: Call) -> bool:
    """Refuse a queued call whose link or key was withdrawn after the call got its credential."""
    conversation = hooks.conversation_of(call)
    if conversation and conversation.is_in_channel:
        dialogue = _dialogue_of(conversation)
        require_authority(dialogue.sender.registration_id, dialogue.link_id, conversation.identity)
    return True


def _dialogue_of(conversation: Conversation) -> Dialogue:
    dialogues = Dialogue.objects.select_related("sender")
    if dialogue := dialogues.filter(conversation_id=conversation.pk).first():
        return dialogue
    raise Withdrawn(Fate.STOPPED)


def _key_caller(registration_id: UUID) -> Caller:
    registration = Registration.objects.filter(pk=registration_id, lends_key=True).first()
    if registration is None or not (secret := secrets.get(secrets.key(registration))):
        raise Withdrawn(Fate.NOT_LINKED)
    return Caller(registration.owner, bearer.agent_of(Credential(secret)), Credential(secret))


def _link(link_id: UUID) -> Link:
    confirmed = Link.objects.confirmed().select_related("sender__registration")
    if link := confirmed.filter(pk=link_id).first():
        return link
    raise Withdrawn(Fate.LINK_ENDED)


def _identity(link: Link) -> tuple[str, str]:
    return link.subject, link.sender.registration.agent


def _token(link: Link) -> Credential:
    if kept := secrets.get(secrets.token(link)):
        return Credential(kept)
    if not (broker_binding_id := secrets.get(secrets.broker_binding(link))):
        raise Withdrawn(Fate.LINK_ENDED)
    try:
        token = _exchange(broker_binding_id)
    except broker_bindings.InvalidGrant as error:
        with locks.locked(link.sender.registration_id):
            links.end_all(Link.objects.filter(pk=link.pk), "revoked_at_nyxid")
        raise Withdrawn(Fate.LINK_ENDED) from error
    if tokens.identify_token(token).subject != link.subject:
        message = "NyxID gave a token for another account."
        raise BadGateway("NYXID_BROKER_UNAVAILABLE", message, "Tell an operator.")
    if not token.expires_within(2 * limits.SENDER_TOKEN_REUSE):
        secrets.put(secrets.token(link), token.secret, limits.SENDER_TOKEN_REUSE)
    return token


def _exchange(broker_binding_id: str) -> Credential:
    """Exchange a broker binding for a token, retrying through a short outage."""
    # A failure would end the turn and cancel even an approved write.
    deadline, pause = time.monotonic() + limits.EXCHANGE_PATIENCE.total_seconds(), _FIRST_PAUSE
    while True:
        try:
            return broker_bindings.exchange(broker_binding_id)
        except Unavailable:
            if time.monotonic() + pause > deadline:
                raise
        time.sleep(pause)
        pause *= 2
