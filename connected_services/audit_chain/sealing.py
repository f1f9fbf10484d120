"""Adds audit rows to the chain in signed batches, outside the requests that wrote them.

New rows are those above the last seal's highest id. PostgreSQL assigns an id before its transaction
commits, so a lower one can appear later. Skipped ids are therefore recorded as gaps, and checked
again.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from connected_services import limits
from connected_services.audit_chain import keys, lines
from connected_services.models import AuditEvent, AuditGap, AuditSeal

Row = dict[str, Any]


def sweep() -> None:
    """Add a bounded number of seals, so that a backlog does not delay the other sweeps."""
    watched = AuditGap.objects.filter(noticed_at__gt=timezone.now() - limits.GAP_WATCH)
    for _ in range(limits.SEALS_PER_SWEEP):
        if not _add_seal(watched):
            return


def seal_pending() -> None:
    """Seal every committed row, including those in old gaps."""
    while _add_seal(AuditGap.objects.all()):
        pass


def last_seal() -> AuditSeal | None:
    return AuditSeal.objects.order_by("number").last()


def hash_of(seal: AuditSeal) -> str:
    return lines.sha256(seal.line.encode())


def _add_seal(gaps: QuerySet[AuditGap]) -> bool:
    """Seal one batch of rows. Return whether more may remain."""
    # Read first. Whatever another scheduler seals from here on takes this seal's number.
    last = last_seal()
    highest_id = _highest_id(last) if last else 0
    filling = [gap for gap in _gaps_with_rows(gaps) if gap.last_id < highest_id]
    rows: list[Row] = []
    for gap in filling:
        rows += _rows(limits.ROWS_PER_SEAL - len(rows), id__range=(gap.first_id, gap.last_id))
    rows += _rows(limits.ROWS_PER_SEAL - len(rows), id__gt=highest_id)
    if not rows:
        return False

    seal = _build_seal(rows, last, max(rows[-1]["id"], highest_id))
    ids = [row["id"] for row in rows]
    beyond = AuditGap(highest_id + 1, seal.highest_id, timezone.now())
    with transaction.atomic():
        try:
            seal.save(force_insert=True)
        except IntegrityError:
            return True
        AuditGap.objects.filter(pk__in=[gap.pk for gap in filling]).delete()
        left = (part for gap in (*filling, beyond) for part in _split_gap(gap, ids))
        AuditGap.objects.bulk_create(left, ignore_conflicts=True)
    return len(rows) == limits.ROWS_PER_SEAL


def _highest_id(seal: AuditSeal) -> int:
    # Read from the signed line: tampering with the column could keep rows out of the chain
    # unnoticed.
    try:
        return int(json.loads(seal.line)["highest_id"])
    except (KeyError, TypeError, ValueError):
        # The line is damaged, which the verifier reports.
        return seal.highest_id


def _gaps_with_rows(gaps: QuerySet[AuditGap]) -> list[AuditGap]:
    inside = AuditEvent.objects.filter(id__gte=OuterRef("first_id"), id__lte=OuterRef("last_id"))
    # Asking for the lowest id keeps PostgreSQL on the index. For EXISTS it may scan the table.
    found = gaps.alias(row_id=Subquery(inside.order_by("id").values("id")[:1]))
    oldest = found.filter(row_id__isnull=False).order_by("noticed_at")[: limits.ROWS_PER_SEAL]
    return sorted(oldest, key=lambda gap: gap.first_id)


def _rows(count: int, **ids: Any) -> list[Row]:
    return [dict(row) for row in AuditEvent.objects.filter(**ids).order_by("id").values()[:count]]


def _build_seal(rows: list[Row], last: AuditSeal | None, highest_id: int) -> AuditSeal:
    number = last.number + 1 if last else 1
    line = {
        "type": "seal",
        "number": number,
        "previous": hash_of(last) if last else None,
        "sealed_at": lines.timestamp(timezone.now()),
        "highest_id": highest_id,
        "rows": [
            [row["id"], row["created_at"], lines.sha256(lines.canonical(row))]
            for row in map(lines.row, rows)
        ],
    }
    return AuditSeal(
        number=number,
        line=lines.canonical(lines.signed(line, keys.signing_key())).decode(),
        highest_id=highest_id,
        earliest_at=min(row["created_at"] for row in rows),
        latest_at=max(row["created_at"] for row in rows),
    )


def _split_gap(gap: AuditGap, ascending_ids: Iterable[int]) -> Iterator[AuditGap]:
    first_id = gap.first_id
    inside = [each for each in ascending_ids if gap.first_id <= each <= gap.last_id]
    for taken in (*inside, gap.last_id + 1):
        if first_id < taken:
            yield AuditGap(first_id, taken - 1, gap.noticed_at)
        first_id = taken + 1
