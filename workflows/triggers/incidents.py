"""Keeps when a trigger last refused or missed a delivery, in one row for each reason."""

from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from workflows import limits, notices
from workflows.models import Incident, Trigger


def record(trigger: Trigger, code: str, message: str, *, is_signed: bool = True) -> None:
    """Note an incident. If the real sender's delivery was missed, the creator is notified."""
    now, rows = timezone.now(), trigger.incidents.filter(code=code)
    # A flood of bad requests then costs reads, and takes no lock.
    if rows.filter(last_at__gt=now - limits.INCIDENT_INTERVAL).exists():
        return
    # The trigger may have been deleted meanwhile.
    with suppress(IntegrityError), transaction.atomic():
        facts = {"message": message, "is_signed": is_signed, "last_at": now}
        _, is_news = trigger.incidents.get_or_create(code=code, defaults=facts)
        is_news |= bool(rows.filter(last_at__lte=now - limits.INCIDENT_NEWS).update(**facts))
        rows.update(**facts)
        if is_signed and is_news:
            notices.notify_missed(trigger, code)


def recent_misses(trigger: Trigger) -> QuerySet[Incident]:
    since = timezone.now() - limits.INCIDENT_NEWS
    return trigger.incidents.filter(is_signed=True, last_at__gt=since)
