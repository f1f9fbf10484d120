"""Handles commands and link codes. They are answered at once, and the model never sees them."""

from collections.abc import Callable
from datetime import timedelta

from connected_services.nyxid import broker_bindings
from conversations import limits
from conversations.channels import (
    authority,
    halting,
    links,
    locks,
    outbox,
    reports,
    revocations,
    secrets,
    wording,
)
from conversations.models import Turn
from conversations.models.channels import Dialogue, Fate, Kind, Link, Message, Stage
from conversations.turns import actions
from foundation.refusals import Refusal


def apply_at_intake(message: Message) -> None:
    """Apply /stop, /new or /unbind without waiting for a worker. Hold the bot's lock."""
    if apply := _AT_INTAKE.get(message.kind):
        apply(message)


def execute(message: Message) -> None:
    try:
        _COMMANDS[message.kind](message)
    except Refusal as refusal:
        why = reports.explanation(refusal.code, refusal.message, refusal.next_action)
        with locks.handling(message):
            outbox.close(message, Fate.FAILED, wording.NOT_BEGUN.format(why=why))


def _help(message: Message) -> None:
    if message.link_id and Link.objects.filter(pk=message.link_id).exists():
        acts_as = wording.ACTS_AS_SENDER
    elif message.link_id:
        acts_as = wording.ACTS_AS_NOBODY + links.unbind_hint(message)
    elif message.registration.lends_key:
        acts_as = wording.ACTS_AS_OWNER
    else:
        acts_as = wording.NOT_RUN[Fate.NOT_LINKED]
    _answer(message, f"{wording.HELP}\n\n{acts_as}")


def _init(message: Message) -> None:
    if not (message.is_private and broker_bindings.is_configured()):
        _answer(message, wording.LINKING_IS_OFF if message.is_private else wording.PRIVATE_ONLY)
        return
    invitation, minutes = links.invitation(), limits.LINK_STEP_LIFETIME // timedelta(minutes=1)
    with locks.handling(message):
        links.begin(message.dialogue, invitation)
        _answer(message, wording.OPEN_LINK.format(url=invitation.url, minutes=minutes))


def _code(message: Message) -> None:
    dialogue = message.dialogue
    with locks.handling(message):
        link = dialogue.sender.links.awaiting_code().filter(chat_id=dialogue.chat_id).first()
        if link is None or not message.is_private:
            _answer(message, wording.NO_CODE_EXPECTED)
        elif links.confirm(link, message, secrets.get(secrets.text(message))):
            _answer(message, wording.LINKED)
        elif left := limits.CODE_GUESSES - link.wrong_guesses:
            _answer(message, wording.WRONG_CODE.format(left=left))
        else:
            _answer(message, wording.OUT_OF_GUESSES)


def _unbind(message: Message) -> None:
    if not links.unbind(message):
        _answer_unbind(message, wording.NOT_LINKED)


def _revoke(message: Message) -> None:
    """Finish /unbind by revoking its broker bindings at NyxID."""
    revoked = [revocations.attempt(each.pk) for each in message.revocations.all()]
    _answer_unbind(message, wording.UNLINKED if all(revoked) else wording.UNLINKED_HERE)


def _answer_unbind(message: Message, text: str) -> None:
    is_shared = message.registration.lends_key
    _answer(message, f"{text} {wording.NEXT_AS_OWNER}" if is_shared else text)


def _stop(message: Message) -> None:
    _answer(message, wording.STOPPING if _stop_earlier(message) else wording.NOTHING_TO_STOP)


def _new(message: Message) -> None:
    _stop_earlier(message)
    Dialogue.objects.filter(pk=message.dialogue_id).update(conversation_id=None)
    _answer(message, wording.STARTED_AFRESH)


def _resume(message: Message) -> None:
    """Send again a call that waited for NyxID's own approval. NyxID still decides."""
    running = message.dialogue.messages.filter(stage=Stage.RUNNING).first()
    turn = Turn.objects.filter(pk=running.turn_id).first() if running and running.turn_id else None
    notice = reports.of_waiting(running, turn) if running and turn else None
    if running and turn and notice and notice.is_for_nyxid:
        actions.resume(authority.caller_for(running), turn.conversation)
        _answer(message, wording.RESUMING)
    else:
        _answer(message, wording.NOTHING_TO_RESUME)


def _stop_earlier(message: Message) -> bool:
    earlier = message.dialogue.messages.all()
    has_dropped = halting.drop_waiting(earlier, Fate.STOPPED)
    return halting.halt(earlier, Fate.STOPPED) or has_dropped


def _answer(message: Message, text: str) -> None:
    with locks.handling(message):
        outbox.close(message, Fate.ANSWERED, text)


_AT_INTAKE: dict[str, Callable[[Message], None]] = {
    Kind.UNBIND: _unbind,
    Kind.STOP: _stop,
    Kind.NEW: _new,
}
_COMMANDS: dict[str, Callable[[Message], None]] = {
    Kind.HELP: _help,
    Kind.INIT: _init,
    Kind.CODE: _code,
    Kind.UNBIND: _revoke,
    Kind.RESUME: _resume,
}
