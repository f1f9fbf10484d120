"""Conversations after a restore. A turn that was open may have gone on, or been stopped, since."""

from connected_services.execution.restored import RESTORED
from conversations import journal
from conversations.channels import restored as restored_channels
from conversations.models import Turn
from conversations.models.turns import TurnStatus
from conversations.turns import endings
from foundation.refusals import Refusal


def hold() -> None:
    restored_channels.hold()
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
