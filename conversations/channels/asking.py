"""Beginning the turn that answers a message."""

from connected_services import vault
from connected_services.callers.caller import Caller
from conversations import lifecycle
from conversations.channels import authority, links, locks, outbox, reports, secrets, wording
from conversations.models import Conversation
from conversations.models.channels import Fate, Message, Stage
from conversations.turns import actions
from foundation.refusals import Refusal
from foundation.text import one_line

_LABEL_CHARS = 200


def ask(message: Message) -> None:
    if not (prompt := secrets.get(secrets.text(message))):
        _decline(message, Fate.EXPIRED, wording.NOT_RUN[Fate.EXPIRED])
        return
    try:
        caller = authority.caller_for(message)
        with locks.handling(message):
            authority.require_standing(message.registration_id, message.link_id, caller.identity)
            turn = actions.say(caller, _conversation_for(message, caller), prompt).turn
            Message.objects.filter(pk=message.pk).update(stage=Stage.RUNNING, turn_id=turn.pk)
            vault.drop(secrets.text(message))
    except Refusal as refusal:
        if isinstance(refusal, authority.Withdrawn) and refusal.fate in wording.NOT_RUN:
            text = wording.NOT_RUN[refusal.fate] + links.way_to_key(message)
            _decline(message, refusal.fate, text)
        else:
            why = reports.explanation(refusal.code, refusal.message, refusal.next_action)
            _decline(message, Fate.FAILED, wording.NOT_BEGUN.format(why=why))


def _conversation_for(message: Message, caller: Caller) -> Conversation:
    """Each identity has a history of its own, since whoever owns a conversation can read it."""
    dialogue = message.dialogue
    dialogue.refresh_from_db(fields=["conversation_id", "link_id"])
    if dialogue.conversation_id and dialogue.link_id == message.link_id:
        # Locked, so that it is not deleted before the turn is in it.
        rows = Conversation.objects.select_for_update(no_key=True)
        current = rows.filter(pk=dialogue.conversation_id).first()
        if current and current.identity == caller.identity:
            return current
    label = one_line(f"{dialogue.sender} through the bot {message.registration}", _LABEL_CHARS)
    conversation = lifecycle.create(caller, channel_label=label)
    dialogue.conversation_id, dialogue.link_id = conversation.pk, message.link_id
    dialogue.save(update_fields=["conversation_id", "link_id"])
    return conversation


def _decline(message: Message, fate: Fate, text: str) -> None:
    with locks.handling(message):
        outbox.close(message, fate, text)
