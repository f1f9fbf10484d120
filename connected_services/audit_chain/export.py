"""Exports the audit chain: seals as they were signed, and rows as they are stored now."""

import json
from collections.abc import Iterator
from datetime import datetime

from django.db.models import Max, Min
from django.utils import timezone

from connected_services.audit_chain import keys, lines, sealing
from connected_services.audit_chain.lines import Line, Period
from connected_services.models import AuditEvent, AuditSeal

_SEALS_PER_QUERY = 100


def export(since: datetime | None = None, until: datetime | None = None) -> Iterator[str]:
    """Seal the pending rows, then yield the period's lines."""
    sealing.seal_pending()
    period = Period(*(lines.timestamp(moment) if moment else None for moment in (since, until)))
    first, last = _seal_range(since, until)
    header = {
        "type": "export",
        "format": lines.FORMAT,
        "exported_at": lines.timestamp(timezone.now()),
        "since": period.since,
        "until": period.until,
        "first_seal": first,
        "last_seal": last,
        "head": sealing.hash_of(AuditSeal.objects.get(number=last)) if last else None,
    }
    yield _text(lines.signed(header, keys.signing_key()))
    for seal in _seals(first, last):
        yield seal.line
        yield from map(_text, _rows_of(seal, period))


def _seal_range(since: datetime | None, until: datetime | None) -> tuple[int, int]:
    """Return the period's first and last seal numbers, or (1, 0) if there are no seals."""
    seals = AuditSeal.objects.all()
    if until:
        seals = seals.filter(earliest_at__lt=until)
    last = seals.aggregate(last=Max("number", default=0))["last"]
    # From 1 whatever is there, or deleting the oldest seals would go unnoticed.
    if not (since and last):
        return 1, last
    # A period with no rows still gets the seal before it, so that an earlier head is found.
    first = seals.filter(latest_at__gte=since).aggregate(first=Min("number", default=last))["first"]
    return first, last


def _seals(first: int, last: int) -> Iterator[AuditSeal]:
    # Read in pages: a cursor would keep a snapshot open for as long as the reader takes.
    in_order = AuditSeal.objects.filter(number__lte=last).order_by("number")
    while page := list(in_order.filter(number__gte=first)[:_SEALS_PER_QUERY]):
        yield from page
        first = page[-1].number + 1


def _rows_of(seal: AuditSeal, period: Period) -> Iterator[Line]:
    try:
        entries = lines.entries(dict(json.loads(seal.line)))
    except (TypeError, ValueError):
        # The export must still be made: it is the verifier that reports the seal.
        return
    ids = [row_id for row_id, time, _ in entries if time in period]
    found = {row["id"]: row for row in AuditEvent.objects.filter(id__in=ids).values()}
    yield from (lines.row(found[row_id]) for row_id in ids if row_id in found)


def _text(line: Line) -> str:
    return json.dumps(line, separators=(",", ":"))
