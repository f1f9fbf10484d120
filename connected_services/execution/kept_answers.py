"""Keeps the answer that a `select` or an `outline` read, briefly and encrypted, for the next."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from connected_services import limits, vault
from connected_services.models import Call, KeptAnswer
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Admission
from foundation.database import lock

# What `summary` adds to a result, at most.
SUMMARY_BYTES = 160
_PARTS = ("admission", "charset", "content")


@dataclass(frozen=True)
class Kept:
    row: KeptAnswer
    admission: Admission
    answer: Answer


def keep(call: Call, admission: Admission, answer: Answer) -> KeptAnswer | None:
    """Store a read's answer. Return None if the site has no room for it."""
    contents = (admission.SerializeToString(), answer.encoding.encode(), answer.content)
    now, lifetime = timezone.now(), min(limits.KEPT_ANSWER_LIFETIME, settings.RESULT_RETENTION)
    row = KeptAnswer(call.pk, call.owner, call.caller, sum(map(len, contents)), now, now + lifetime)
    with transaction.atomic():
        lock("kept_answers")
        _drop(list(KeptAnswer.objects.filter(expires_at__lte=now)))
        displaced = _displaced_by(row)
        held = KeptAnswer.objects.aggregate(size=Sum("size", default=0))["size"]
        # No caller's answer gives way to another caller's.
        if held - sum(each.size for each in displaced) + row.size > limits.ALL_KEPT_ANSWER_BYTES:
            return None
        _drop(displaced)
        row.save()
        vault.put_all(dict(zip(_names(call.pk), contents, strict=True)), row.expires_at)
    return row


def find(call: Call) -> Kept | None:
    row = KeptAnswer.objects.filter(pk=call.pk, expires_at__gt=timezone.now()).first()
    if row is None or call.http_status is None:
        return None
    if len(stored := vault.get_all(names := _names(call.pk))) < len(names):
        return None
    admission, charset, content = (stored[name] for name in names)
    answer = Answer(call.http_status, httpx.Headers(), content, Body.WHOLE, charset.decode())
    return Kept(row, Admission.FromString(admission), answer)


def summary(row: KeptAnswer) -> dict[str, Any]:
    return {
        "from_call": str(row.call_id),
        "read_at": row.read_at.isoformat(timespec="seconds"),
        "expires_at": row.expires_at.isoformat(timespec="seconds"),
    }


def _displaced_by(new: KeptAnswer) -> list[KeptAnswer]:
    """Return the oldest of its caller's answers, as far as they must go to make room."""
    theirs = KeptAnswer.objects.filter(owner=new.owner, caller=new.caller)
    rows = list(theirs.order_by("-read_at"))
    staying = rows[: limits.KEPT_ANSWERS - 1]
    while staying and sum(each.size for each in (new, *staying)) > limits.KEPT_ANSWER_BYTES:
        staying.pop()
    return rows[len(staying) :]


def _drop(rows: list[KeptAnswer]) -> None:
    for row in rows:
        vault.drop_all(_prefix(row.call_id))
        row.delete()


def _names(call_id: UUID) -> list[str]:
    return [_prefix(call_id) + part for part in _PARTS]


def _prefix(call_id: UUID) -> str:
    return f"answer:{call_id}:"
