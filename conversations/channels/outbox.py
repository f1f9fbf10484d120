"""Stores each reply in the commit that it reports, then sends them in order, at most once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from connected_services import vault
from connected_services.nyxid import relay
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.relay import Sending
from conversations import limits
from conversations.channels import locks, secrets
from conversations.models.channels import Delivery, Dialogue, Fate, Message, Reply, Stage

_ENDINGS = {
    Sending.SENT: Delivery.SENT,
    Sending.REFUSED: Delivery.REFUSED,
    Sending.UNCLEAR: Delivery.UNCLEAR,
    Sending.NOT_YET: Delivery.ABANDONED,
}


def close(
    message: Message,
    fate: Fate,
    text: str = "",
    own_lines: Sequence[str] = (),
    answers: Sequence[str] = (),
) -> None:
    """Close a message, and add a reply if there is any text. Hold the bot's lock."""
    message.stage, message.fate = Stage.CLOSED, fate
    message.save(update_fields=["stage", "fate"])
    vault.drop(secrets.text(message))
    if text or own_lines or answers:
        add(message, text, own_lines, answers)
    else:
        vault.drop(secrets.reply_token(message))


def add(
    message: Message,
    text: str,
    own_lines: Sequence[str] = (),
    answers: Sequence[str] = (),
    occasion: str = "",
) -> None:
    # Imported here, so that only a gateway with a chat bot keeps a Markdown parser in each process.
    from conversations.channels import formatting

    reply = message.replies.create(occasion=occasion)
    composed = formatting.compose(message.dialogue.sender.platform, text, own_lines, answers)
    secrets.put(secrets.reply(reply), composed, limits.MESSAGE_RETENTION)


def send_next(dialogue: Dialogue) -> bool:
    """Send the next reply, under the dialogue's lease. Return False if none is due."""
    reply = _unfinished(dialogue).select_related("message__registration").first()
    if reply is None or reply.not_before > timezone.now():
        return False
    if reply.delivery == Delivery.SENDING:
        # Its worker was lost.
        finish(reply, Delivery.UNCLEAR)
        return True
    text, bearer = secrets.get(secrets.reply(reply)), _claim(reply)
    if not text:
        finish(reply, Delivery.ABANDONED)
        return True
    sending = relay.send_reply(bearer, reply.message.relay_id, text)
    if sending is Sending.NOT_YET and reply.attempts < limits.REPLY_ATTEMPTS:
        pause = timedelta(seconds=2**reply.attempts - 2)
        _as_read(reply).update(delivery=Delivery.QUEUED, not_before=timezone.now() + pause)
    else:
        finish(reply, _ENDINGS[sending])
    return True


def next_due(dialogue: Dialogue) -> datetime | None:
    return _unfinished(dialogue).values_list("not_before", flat=True).first()


def finish(reply: Reply, delivery: Delivery) -> None:
    if _as_read(reply).update(delivery=delivery):
        vault.drop(secrets.reply(reply))


def _claim(reply: Reply) -> Credential:
    """Mark the reply as being sent, and return the credential to send it with."""
    # NyxID may spend a reply token even on a failure, so the token is used only once.
    with locks.locked(reply.message.registration_id) as registration:
        if not _as_read(reply).update(delivery=Delivery.SENDING, attempts=reply.attempts + 1):
            raise locks.Gone
        reply.delivery, reply.attempts = Delivery.SENDING, reply.attempts + 1
        token = secrets.take(secrets.reply_token(reply.message))
        return Credential(token or secrets.get(secrets.key(registration)))


def _as_read(reply: Reply) -> QuerySet[Reply]:
    return Reply.objects.filter(pk=reply.pk, delivery=reply.delivery, attempts=reply.attempts)


def _unfinished(dialogue: Dialogue) -> QuerySet[Reply]:
    unfinished = (Delivery.QUEUED, Delivery.SENDING)
    return Reply.objects.filter(message__dialogue=dialogue, delivery__in=unfinished)
