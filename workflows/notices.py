"""Telling a person that a run or a schedule needs them, in the way that approvers are told."""

from uuid import UUID

from django.conf import settings
from django.utils import timezone

from approvals import delivery, limits
from connected_services.execution.queue import publish_on_commit
from connected_services.limits import MESSAGE_CHARS
from foundation.text import one_line
from workflows.models import Notice


def tell(person: str, type: str, title: str, path: str) -> None:
    """In the transaction that gives the cause. The sweep sends it."""
    if delivery.is_configured():
        title = one_line(title, MESSAGE_CHARS)
        Notice.objects.create(
            person=person, type=type, title=title, path=path, due_at=timezone.now()
        )


def sweep_notices() -> None:
    due = Notice.objects.filter(due_at__lte=timezone.now())
    for notice_id, attempts in due.values_list("pk", "attempts")[: limits.SWEEP_BATCH]:
        if due.filter(pk=notice_id).update(due_at=timezone.now() + limits.NOTIFICATION_RETRY):
            publish_on_commit("workflows.tasks.send_notice", notice_id, attempts)


def send(notice_id: UUID, attempts: int) -> None:
    """`attempts` is the count that the sweep saw, so a repeated message sends nothing."""
    mine = Notice.objects.filter(pk=notice_id)
    notice = mine.first()
    if not (notice and mine.filter(attempts=attempts).update(attempts=attempts + 1)):
        return
    url = settings.PUBLIC_URL + notice.path
    event = {
        "type": notice.type,
        "id": str(notice.pk),
        "person": notice.person,
        "title": notice.title,
        "url": url,
    }
    is_told = delivery.deliver([notice.person], event, notice.title, f"{notice.title}\n\n{url}\n")
    if is_told or attempts + 1 >= limits.NOTIFICATION_ATTEMPTS:
        mine.delete()
