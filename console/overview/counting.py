"""The sweep that follows the audit trail, and adds each event to the tallies once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from connected_services.execution.policy import DENIED_BY_RULE
from connected_services.models import AuditEvent, Call, Tally, TallyMark
from connected_services.models.call import Status
from console import limits
from console.overview import totals
from console.overview.periods import GRAINS

_EVENT_FIELDS = ("id", "created_at", "owner", "call_id", "event", "outcome", "code", "is_read")
_STATUSES = frozenset(Status.values)
_ENDS_AN_ATTEMPT = ("ended", "unclear")
_ANSWERS = ("approved", "denied")

# By owner, grain and the tally's start.
Changes = dict[tuple[str, str, datetime], Counter[str]]


def count_new_events() -> None:
    mark, _ = TallyMark.objects.get_or_create(pk=1)
    if not (events := list(_events_after(mark.event_id))):
        return
    now = timezone.now()
    changes = _changes(events, mark.event_id, now)
    with transaction.atomic():
        # Of several schedulers, the one that moves the mark does the counting.
        if TallyMark.objects.filter(pk=1, event_id=mark.event_id).update(event_id=events[-1].id):
            _save(changes, now)


def behind_since() -> datetime | None:
    """Return the time of the oldest uncounted event if counting has fallen behind, else None."""
    counted = TallyMark.objects.filter(pk=1).values_list("event_id", flat=True).first() or 0
    uncounted = AuditEvent.objects.filter(id__gt=counted).order_by("id")
    oldest = uncounted.values_list("created_at", flat=True).first()
    return oldest if oldest and timezone.now() - oldest > 2 * limits.TALLY_PATIENCE else None


def _events_after(last_id: int) -> Iterator[Any]:
    settled = timezone.now() - limits.TALLY_PATIENCE
    newer = AuditEvent.objects.filter(id__gt=last_id).order_by("id")
    for event in newer.values_list(*_EVENT_FIELDS, named=True)[: limits.TALLY_BATCH]:
        # In PostgreSQL a missing id may be a transaction that has yet to commit.
        if event.id != last_id + 1 and event.created_at > settled:
            return
        last_id = event.id
        yield event


def _is_call_event(event: Any) -> bool:
    # A dismissed link changes no status, and must not restart the clock of an approval's wait.
    is_change = event.event != "link_dismissed"
    return event.call_id is not None and event.outcome in _STATUSES and is_change


def _is_denial(event: Any) -> bool:
    """Whether a rule denied a call before it was accepted. It may have no row in the ledger."""
    return event.event == "refused" and event.code == DENIED_BY_RULE and event.is_read is not None


def _changes(new_events: list[Any], counted_id: int, now: datetime) -> Changes:
    events = list(filter(_is_call_event, new_events))
    ids = {event.call_id for event in events}
    rows = Call.objects.filter(pk__in=ids).order_by()
    facts = rows.values_list("id", "created_at", "sent_at", "is_read", named=True)
    calls = {call.id: call for call in facts}
    latest = _latest_events(ids, counted_id)

    finest = GRAINS[0]
    found: defaultdict[tuple[str, datetime], Counter[str]] = defaultdict(Counter)
    for event in events:
        if call := calls.get(event.call_id):
            for time, name, change in _increments(event, latest.get(call.id), call):
                found[event.owner, finest.start_of(time)][name] += change
            latest[call.id] = event
    for event in filter(_is_denial, new_events):
        kind = totals.READS if event.is_read else totals.WRITES
        found[event.owner, finest.start_of(event.created_at)].update([kind, totals.BLOCKED])

    changes: Changes = defaultdict(Counter)
    for grain in GRAINS:
        first = grain.start_of(now - grain.kept_for)
        for (owner, time), counts in found.items():
            if time >= first:
                changes[owner, grain.key, grain.start_of(time)].update(counts)
    return changes


def _latest_events(call_ids: set[Any], counted_id: int) -> dict[Any, Any]:
    # Written as a range of ids, this would tempt SQLite to read the whole trail.
    counted = AuditEvent.objects.filter(call_id__in=call_ids).exclude(id__gt=counted_id)
    events = sorted(counted.order_by().values_list(*_EVENT_FIELDS, named=True))
    return {event.call_id: event for event in events if _is_call_event(event)}


def _increments(event: Any, previous: Any, call: Any) -> Iterator[tuple[datetime, str, int]]:
    """Yield (time, counter, change) for each counter that an audit event changes.

    A call counts once, at the time it was made, under its latest status. A duration counts at the
    time it ends.
    """
    yield call.created_at, totals.BLOCKED if event.code == DENIED_BY_RULE else event.outcome, 1
    if previous:
        yield call.created_at, previous.outcome, -1
    else:
        yield call.created_at, totals.READS if call.is_read else totals.WRITES, 1

    now = event.created_at
    if event.event in _ANSWERS and previous:
        yield now, totals.duration_name(totals.APPROVAL_WAIT, now - previous.created_at), 1
    was_in_flight = previous is None or previous.outcome == Status.RUNNING
    if event.event in _ENDS_AN_ATTEMPT and was_in_flight:
        # The call knows only when it was last sent, and it may have been retried since.
        sent_at = previous.created_at if previous and previous.event == "sending" else call.sent_at
        if sent_at:
            yield now, totals.duration_name(totals.LATENCY, now - sent_at), 1


def _save(changes: Changes, now: datetime) -> None:
    theirs = Tally.objects.filter(owner__in={owner for owner, _, _ in changes})
    grains = [grain.key for grain in GRAINS]
    touched = theirs.filter(period__in=grains, start__in={start for _, _, start in changes})
    for tally in touched:
        if (bar := (tally.owner, tally.period, tally.start)) in changes:
            changes[bar].update(tally.counts)
    Tally.objects.bulk_create(
        (
            Tally(owner=owner, period=period, start=start, counts=+counts)
            for (owner, period, start), counts in changes.items()
        ),
        update_conflicts=True,
        unique_fields=["owner", "period", "start"],
        update_fields=["counts"],
    )
    outdated = (Q(period=g.key, start__lt=g.start_of(now - g.kept_for)) for g in GRAINS)
    theirs.filter(Q(*outdated, _connector=Q.OR)).delete()
