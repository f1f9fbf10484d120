"""Enqueues overdue dialogues and revocations, and deletes unconfirmed links and old rows."""

from contextlib import suppress

from django.conf import settings
from django.utils import timezone

from connected_services.vault import VaultKeyMissing
from conversations import limits, waking
from conversations.channels import links, locks, revocations
from conversations.models.channels import Delivery, Dialogue, Link, Message, Sender, Stage
from foundation import queue
from foundation.limits import SWEEP_BATCH


def sweep_channels() -> None:
    queue.sweep(Dialogue.objects.all(), lambda dialogue: waking.enqueue(dialogue.pk))
    _end_unconfirmed_links()
    revocations.sweep()
    _delete_old_messages()
    _delete_idle_senders()


def _end_unconfirmed_links() -> None:
    expired = Link.objects.filter(expires_at__lte=timezone.now())

    def end(link: Link) -> None:
        # Without the key that decrypts its broker binding, it waits for a later sweep.
        with suppress(locks.Gone, VaultKeyMissing), locks.locked(link.sender.registration_id):
            links.end_all(expired.filter(pk=link.pk), "unconfirmed")

    queue.for_batch(expired.select_related("sender"), end)


def _delete_old_messages() -> None:
    old = Message.objects.filter(
        received_at__lt=timezone.now() - limits.MESSAGE_RETENTION, stage=Stage.CLOSED
    ).exclude(replies__delivery__in=(Delivery.QUEUED, Delivery.SENDING))
    if batch := list(old.order_by().values_list("pk", flat=True)[:SWEEP_BATCH]):
        Message.objects.filter(pk__in=batch).delete()


def _delete_idle_senders() -> None:
    """Delete unlinked senders who have been idle for longer than their history is kept."""
    cutoff = timezone.now() - max(settings.CHAT_RETENTION, limits.MESSAGE_RETENTION)
    idle = Sender.objects.filter(seen_at__lt=cutoff, links=None, link_id=None).exclude(
        dialogues__messages__stage=Stage.RUNNING
    )

    def delete(sender: Sender) -> None:
        with suppress(locks.Gone), locks.locked(sender.registration_id):
            idle.filter(pk=sender.pk).delete()

    queue.for_batch(idle, delete)
