"""Accepts a relayed message: verifies it, stores it once, and enqueues its dialogue."""

import re
from contextlib import suppress
from datetime import timedelta

from django.db import IntegrityError
from django.utils import timezone

from connected_services.callers import tokens
from connected_services.nyxid import relay
from connected_services.nyxid.relay import Callback
from conversations import limits, waking
from conversations.channels import codes, commands, links, locks, outbox, secrets, wording
from conversations.models.channels import Fate, Kind, Message, Registration, Sender, Stage
from foundation.digests import digest
from foundation.refusals import Unauthorized

# In a group a command follows a mention of the bot. Telegram puts the bot's name after it.
_COMMAND = re.compile(r"((?:<@!?\w+>|@\w+)\s+)?/([a-z]+)(?:@\w+)?", re.I)
_ADDRESSED = re.compile(r"/(?P<command>\w+)@(?P<username>\w+)(?:\s|$)")
# What Telegram sends when a bot is opened from an address.
_START = re.compile(r"/start [\w-]+")
_COMMANDS: dict[str, Kind] = {k.value: k for k in Kind if k not in (Kind.PROMPT, Kind.CODE)}
_STOPS = (Kind.STOP, Kind.UNBIND)


def verify(token: str, body: bytes) -> Callback:
    try:
        claims = tokens.verified_claims(
            token,
            required=["token_type"],
            audience=relay.CALLBACK_AUDIENCE,
            leeway=limits.CALLBACK_SKEW,
        )
    except Unauthorized as refusal:
        raise relay.not_from_nyxid(refusal.message) from refusal
    return relay.read_callback(claims, body)


def accept(callback: Callback) -> None:
    # Everyone's callbacks have the same signer, so only the key's id says that this one is ours.
    found = Registration.objects.filter(key_id=callback.key_id).first()
    if found is None:
        raise locks.Gone
    # A duplicate breaks one of the message's constraints, and so changes nothing.
    with suppress(IntegrityError), locks.locked(found.pk) as registration:
        sender, _ = registration.senders.update_or_create(
            platform=callback.platform,
            tenant=callback.event.tenant,
            platform_id=callback.sender_id,
            defaults={"name": callback.sender_name, "seen_at": timezone.now()},
        )
        _admit(sender, callback)


def _admit(sender: Sender, callback: Callback) -> None:
    is_exposed = links.end_exposed(sender, callback.text, is_private=callback.event.is_private)
    code = codes.find(callback.text, is_expected=sender.links.awaiting_code().exists())
    kind = Kind.CODE if code or is_exposed else _kind_of(callback)
    recent = Message.objects.filter(
        dialogue__sender=sender, received_at__gt=timezone.now() - timedelta(minutes=1)
    )
    is_not_ours = not is_exposed and _is_for_another_bot(callback, sender.registration)
    is_noise = callback.event.is_noise or is_not_ours
    is_first_stop = kind in _STOPS and not is_noise and not recent.filter(kind=kind).exists()
    is_too_fast = recent.count() >= limits.MESSAGES_PER_MINUTE and not is_first_stop
    if is_too_fast and (is_noise or recent.filter(fate=Fate.TOO_FAST).exists()):
        # A flood gets one notice, and leaves no more rows.
        return
    message = _record(sender, callback, kind)
    if fate := _reason_to_drop(message, callback, is_noise=is_noise, is_too_fast=is_too_fast):
        outbox.close(message, fate, wording.NOT_RUN.get(fate, ""))
    elif is_exposed:
        outbox.close(message, Fate.ANSWERED, wording.CODE_EXPOSED)
    elif kind in (Kind.PROMPT, Kind.CODE):
        secrets.put(secrets.text(message), code or callback.text, limits.MESSAGE_PATIENCE)
    else:
        commands.apply_at_intake(message)
    waking.wake(message.dialogue_id)


def _is_for_another_bot(callback: Callback, registration: Registration) -> bool:
    match = _ADDRESSED.match(callback.text)
    if match is None or callback.event.is_private:
        return False
    if registration.username:
        return match["username"].lower() != registration.username.lower()
    # It may be ours, and whoever wants to stop a turn must always be able to.
    return match["command"].lower() != Kind.STOP


def _kind_of(callback: Callback) -> Kind:
    """Classify a message. A command with words after it counts as a prompt."""
    if not (match := _COMMAND.fullmatch(callback.text)):
        return Kind.HELP if _START.fullmatch(callback.text) else Kind.PROMPT
    kind = _COMMANDS.get(match[2].lower(), Kind.HELP)
    # The mention may be of a person who is being told how to leave.
    is_advice = kind == Kind.UNBIND and match[1] and not callback.event.is_private
    return Kind.HELP if is_advice else kind


def _record(sender: Sender, callback: Callback, kind: Kind) -> Message:
    event = [callback.platform, callback.chat_id, callback.event.id]
    message = Message.objects.create(
        registration=sender.registration,
        dialogue=sender.dialogues.get_or_create(chat_id=callback.chat_id)[0],
        relay_id=callback.message_id,
        event_digest=digest("aevatar.channel-event.v1", event) if callback.event.id else "",
        kind=kind,
        is_private=callback.event.is_private,
        link_id=sender.link_id,
    )
    secrets.put(secrets.reply_token(message), callback.reply_token, limits.REPLY_TOKEN_USE)
    return message


def _reason_to_drop(
    message: Message, callback: Callback, *, is_noise: bool, is_too_fast: bool
) -> Fate | None:
    restored_at = message.registration.restored_at
    if restored_at and callback.sent_at <= restored_at.timestamp():
        return Fate.RESTORED
    if is_noise:
        return Fate.IGNORED
    if is_too_fast:
        return Fate.TOO_FAST
    if message.kind != Kind.PROMPT:
        return None
    if callback.has_attachments or not callback.text:
        return Fate.NOT_TEXT
    if len(callback.text) > limits.INCOMING_CHARS:
        return Fate.TOO_LONG
    waiting = Message.objects.filter(
        dialogue__sender=message.dialogue.sender_id, kind=Kind.PROMPT, stage=Stage.WAITING
    )
    return Fate.TOO_MANY if waiting.count() > limits.WAITING_MESSAGES else None
