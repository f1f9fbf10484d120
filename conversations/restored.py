"""Ends open turns and messages after a restore, since they may have continued after the backup."""

from django.utils import timezone

from connected_services.execution.restored import RESTORED
from conversations import journal
from conversations.channels import links, outbox
from conversations.models import Turn
from conversations.models.channels import Delivery, Fate, Link, Message, Registration, Reply, Stage
from conversations.models.turns import TurnStatus
from conversations.turns import endings
from foundation.refusals import Refusal


def end_open_work() -> None:
    _close_channels()
    refusal = Refusal(
        RESTORED,
        "The gateway was restored from a backup, and this turn may have gone on since.",
        "Check what became of its writes before you ask for them again.",
    )
    # These may have been retried or skipped since, and their remaining steps run.
    Turn.objects.filter(status=TurnStatus.BLOCKED).update(is_fenced=True)
    for found in Turn.objects.filter(ended_at=None):
        with (
            journal.locked(found.conversation_id) as conversation,
            journal.changing(conversation, found.pk) as turn,
        ):
            endings.fail(turn, refusal)


def _close_channels() -> None:
    """Close open messages, replies and links. No worker is running yet, so no lock is needed."""
    # An owner may have withdrawn the key since. A link that has ended since is dead at NyxID.
    Registration.objects.update(restored_at=timezone.now(), lends_key=False)
    for message in Message.objects.exclude(stage=Stage.CLOSED):
        outbox.close(message, Fate.RESTORED)
    unfinished = Reply.objects.filter(delivery__in=(Delivery.QUEUED, Delivery.SENDING))
    for reply in unfinished.select_related("message"):
        outbox.finish(reply, Delivery.UNCLEAR)
    links.end_all(Link.objects.unconfirmed(), "restored")
