"""A worker's loop: handle a dialogue's next command, reply or message, until none is left.

Everything that it needs is in the database, so after a kill another worker carries on.
"""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from connected_services import vault
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.execution import capacity
from conversations import lifecycle, limits
from conversations.channels import (
    authority,
    commands,
    halting,
    links,
    locks,
    outbox,
    reports,
    secrets,
    wording,
)
from conversations.models import Conversation, Turn
from conversations.models.channels import Dialogue, Fate, Kind, Message, Stage
from conversations.turns import actions
from foundation.leases import Lease
from foundation.refusals import Refusal
from foundation.text import one_line

_LABEL_CHARS = 200


def advance(dialogue_id: UUID) -> None:
    dialogues = Dialogue.objects.select_related("sender__registration")
    if (dialogue := dialogues.filter(pk=dialogue_id).first()) is None:
        return
    bot = dialogue.sender.registration
    # If the bot already has its share of this worker, the sweep enqueues the dialogue again.
    with capacity.worker_threads.one_for((bot.owner, bot.agent)) as has_slot:
        if has_slot:
            _work(dialogue)


def _work(dialogue: Dialogue) -> None:
    row = Dialogue.objects.filter(pk=dialogue.pk)
    lease = Lease(row, limits.DIALOGUE_LEASE, token="leased_until")
    is_held = lease.acquire(Q(leased_until=None) | Q(leased_until__lte=timezone.now()))
    while is_held and (wakes := row.values_list("wakes", flat=True).first()) is not None:
        # Intake may close the message that is being handled. The next pass sees what is left.
        with suppress(locks.Gone):
            is_idle = not _do_next(dialogue)
            if is_idle and lease.release(Q(wakes=wakes), due_at=outbox.next_due(dialogue)):
                return
        is_held = lease.renew()


def _do_next(dialogue: Dialogue) -> bool:
    """Do one piece of work, commands first. Return False if there was none."""
    unclosed = dialogue.messages.filter(stage__in=(Stage.WAITING, Stage.RUNNING))
    messages = list(unclosed.select_related("registration"))
    if command := next((each for each in messages if each.kind != Kind.PROMPT), None):
        commands.execute(command)
        return True
    if outbox.send_next(dialogue):
        return True
    waiting = [each for each in messages if each.stage == Stage.WAITING]
    if running := next((each for each in messages if each.stage == Stage.RUNNING), None):
        return _follow(running, waiting)
    if waiting:
        _start_turn(waiting[0])
    return bool(waiting)


def _follow(message: Message, waiting: list[Message]) -> bool:
    turn = Turn.objects.filter(pk=message.turn_id).first() if message.turn_id else None
    if turn is None or not turn.is_open:
        with locks.handling(message):
            message.refresh_from_db(fields=["fate"])
            report = reports.of_ending(message, turn)
            outbox.close(message, report.fate, report.text, report.own_lines, report.answers)
        return True
    if message.fate:
        halting.stop_turn(turn.pk)
        return False
    if (notice := reports.of_waiting(message, turn)) is None:
        return False
    if not message.replies.filter(occasion=notice.occasion).exists():
        with locks.handling(message):
            outbox.add(message, notice.text, occasion=notice.occasion)
        return True
    # Messages that arrived while the turn was still working keep their place.
    late = [m for m in waiting if turn.waiting_since and m.received_at >= turn.waiting_since]
    for each in late:
        with locks.handling(each):
            outbox.close(each, Fate.REMINDED, wording.REMINDER.format(notice=notice.text))
    return bool(late)


def _start_turn(message: Message) -> None:
    if not (prompt := secrets.get(secrets.text(message))):
        _decline(message, Fate.EXPIRED, wording.NOT_RUN[Fate.EXPIRED])
        return
    try:
        caller = authority.caller_for(message)
        standing.admit(caller)
        with locks.handling(message):
            authority.require_authority(message.registration_id, message.link_id, caller.identity)
            turn = actions.say(caller, _conversation_for(message, caller), prompt).turn
            Message.objects.filter(pk=message.pk).update(stage=Stage.RUNNING, turn_id=turn.pk)
            vault.drop(secrets.text(message))
    except Refusal as refusal:
        if isinstance(refusal, authority.Withdrawn) and refusal.fate in wording.NOT_RUN:
            text = wording.NOT_RUN[refusal.fate] + links.unbind_hint(message)
            _decline(message, refusal.fate, text)
        else:
            why = reports.explanation(refusal.code, refusal.message, refusal.next_action)
            _decline(message, Fate.FAILED, wording.NOT_BEGUN.format(why=why))


def _conversation_for(message: Message, caller: Caller) -> Conversation:
    """Return the dialogue's conversation, or a new one if the sender's identity has changed."""
    # Whoever owns a conversation can read it, so identities must not share one.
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
