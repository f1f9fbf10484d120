"""A worker's loop: do a dialogue's next thing, commit it, and go on until nothing is left.

Everything that it needs is in the database, so after a kill another worker carries on.
"""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from connected_services.execution import capacity
from conversations import limits
from conversations.channels import asking, commands, halting, locks, outbox, reports, wording
from conversations.models import Turn
from conversations.models.channels import Dialogue, Fate, Kind, Message, Stage
from foundation.leases import Lease


def attend(dialogue_id: UUID) -> None:
    dialogues = Dialogue.objects.select_related("sender__registration")
    if (dialogue := dialogues.filter(pk=dialogue_id).first()) is None:
        return
    bot = dialogue.sender.registration
    # If the bot holds its share of this worker, the sweep will bring the dialogue back.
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
    """False if there was nothing to do. Commands overtake the messages that wait."""
    unclosed = dialogue.messages.filter(stage__in=(Stage.WAITING, Stage.RUNNING))
    messages = list(unclosed.select_related("registration"))
    if command := next((each for each in messages if each.kind != Kind.PROMPT), None):
        commands.obey(command)
        return True
    if outbox.send_next(dialogue):
        return True
    waiting = [each for each in messages if each.stage == Stage.WAITING]
    if running := next((each for each in messages if each.stage == Stage.RUNNING), None):
        return _follow(running, waiting)
    if waiting:
        asking.ask(waiting[0])
    return bool(waiting)


def _follow(message: Message, waiting: list[Message]) -> bool:
    turn = Turn.objects.filter(pk=message.turn_id).first() if message.turn_id else None
    if turn is None or not turn.is_open:
        with locks.handling(message):
            message.refresh_from_db(fields=["fate"])
            report = reports.of_ending(message, turn)
            outbox.close(message, report.fate, report.text, report.own_lines)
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
    # Those that came while the turn was still working keep their place.
    late = [m for m in waiting if turn.waiting_since and m.received_at >= turn.waiting_since]
    for each in late:
        with locks.handling(each):
            outbox.close(each, Fate.REMINDED, wording.REMINDER.format(notice=notice.text))
    return bool(late)
