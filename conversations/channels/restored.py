"""Channels after a restore. Whatever was open may have been answered since."""

from django.utils import timezone

from conversations.channels import links, outbox
from conversations.models.channels import (
    Delivery,
    Fate,
    Link,
    Message,
    Registration,
    Reply,
    Stage,
)


def hold() -> None:
    """It runs before any worker does, so it takes no locks."""
    # An owner may have withdrawn the key since. A link that has ended since is dead at NyxID.
    Registration.objects.update(restored_at=timezone.now(), lends_key=False)
    for message in Message.objects.exclude(stage=Stage.CLOSED):
        outbox.close(message, Fate.RESTORED)
    unfinished = Reply.objects.filter(delivery__in=(Delivery.QUEUED, Delivery.SENDING))
    for reply in unfinished.select_related("message"):
        outbox.finish(reply, Delivery.UNCLEAR)
    links.end_all(Link.objects.unconfirmed(), "restored")
