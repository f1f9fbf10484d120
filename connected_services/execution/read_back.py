"""Queries the provider to find out whether a write happened. Without proof it is `unavailable`."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.models import Rule
from connected_services import expressions, limits
from connected_services.admission.builder import build_request
from connected_services.execution import policy, repeats
from connected_services.execution.identifiers import as_resource_id, identifiers_in
from connected_services.execution.outcomes import receipt_for
from connected_services.models.call import NAMES_A_RECORD, Call, Effect, ReadBack, Status
from connected_services.nyxid import proxy
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.transport import TransportError
from connected_services.proto import contracts_pb2
from connected_services.proto.contracts_pb2 import READ_ONLY, Admission
from foundation.refusals import Refusal


@dataclass(frozen=True)
class Finding:
    verdict: ReadBack
    resource_id: str = ""
    identifiers: dict[str, Any] = field(default_factory=dict)
    record: Any = None


UNAVAILABLE = Finding(ReadBack.UNAVAILABLE)


def find_write(call: Call, admission: Admission, credential: Credential) -> Finding:
    plan = admission.profile.read_back
    as_a_read = Admission(instance=admission.instance, request=plan.request, risk=READ_ONLY)
    if policy.verdict_on(call, as_a_read, is_free=True).decision != Rule.Decision.ALLOW:
        return UNAVAILABLE
    try:
        return _search(call, admission, credential)
    except (TransportError, expressions.ExpressionError, Refusal):
        return UNAVAILABLE


def _search(call: Call, admission: Admission, credential: Credential) -> Finding:
    plan = admission.profile.read_back
    absence_is_proof = _nothing_can_still_land(call, plan)
    expected = plan.expected_marker if plan.HasField("expected_marker") else call.provider_key
    # One budget for all the expressions: a page may hold a million records.
    evaluator = expressions.Evaluator()
    for page in _pages(call, admission, credential, evaluator):
        records = evaluator.evaluate(plan.records, page)
        if not isinstance(records, list):
            return UNAVAILABLE
        markers = [_as_marker(evaluator.evaluate(plan.marker, record)) for record in records]
        marked = [r for r, marker in zip(records, markers, strict=True) if marker == expected]
        for record in marked:
            record_id = as_resource_id(
                plan.record_id and evaluator.evaluate(plan.record_id, record)
            )
            if _was_made_by(call, plan, record, record_id, evaluator):
                identifiers = identifiers_in(record, admission.profile)
                return Finding(ReadBack.APPLIED, record_id, identifiers, record)
        # An unconfirmed match may still be this call's, as may any record found by its key.
        if marked or (records and plan.key_parameter):
            absence_is_proof = False
        # A page on which no record has a marker suggests that the profile names the wrong field.
        if records and not any(markers):
            absence_is_proof = False
        if plan.complete_when and evaluator.holds(plan.complete_when, page):
            return Finding(ReadBack.NOT_APPLIED) if absence_is_proof else UNAVAILABLE
    return UNAVAILABLE


def _as_marker(value: Any) -> str | None:
    return str(value) if type(value) in (str, int) else None


def _pages(
    call: Call, admission: Admission, credential: Credential, evaluator: expressions.Evaluator
) -> Iterator[Any]:
    plan = admission.profile.read_back
    fixed = parse_qsl(plan.request.query, keep_blank_values=True)
    if plan.key_parameter:
        fixed.append((plan.key_parameter, call.provider_key))
    deadline, query = time.monotonic() + settings.PROXY_TIMEOUT, fixed
    for _ in range(limits.READ_BACK_PAGES):
        if (time_left := deadline - time.monotonic()) <= 0:
            return
        answer = proxy.send(
            admission.instance,
            build_request("GET", plan.request.path, query, {}),
            credential,
            max_bytes=limits.RESPONSE_BYTES,
            timeout=time_left,
        )
        if answer.status != 200 or receipt_for(answer, admission.profile).status != Status.SUCCESS:
            return
        if answer.json is None:
            return
        yield answer.json
        token = plan.next_page and evaluator.evaluate(plan.next_page, answer.json)
        if type(token) not in (str, int) or token == "":
            return
        query = [*fixed, (plan.page_parameter, str(token))]


def _nothing_can_still_land(call: Call, plan: contracts_pb2.ReadBack) -> bool:
    # With no unclear attempt, the provider has answered every one.
    if plan.honours_idempotency_key or (call.unclear_at is None and call.http_status == 404):
        return True
    if not plan.HasField("settles_after_seconds") or call.unclear_at is None:
        return False
    return timezone.now() >= call.unclear_at + timedelta(seconds=plan.settles_after_seconds)


def _was_made_by(
    call: Call,
    plan: contracts_pb2.ReadBack,
    record: Any,
    record_id: str,
    evaluator: expressions.Evaluator,
) -> bool:
    """Whether a record with the expected marker was made by this call."""
    # An idempotency key marks one call, but a value from the body may also mark an older record.
    if not plan.HasField("expected_marker"):
        return True
    try:
        created_at = datetime.fromisoformat(evaluator.evaluate(plan.created_at, record))
        is_newer = call.sent_at is not None and created_at >= call.sent_at
    except (TypeError, ValueError):
        return False
    return is_newer and not _another_call_may_have_made(call, record_id)


def _another_call_may_have_made(call: Call, record_id: str) -> bool:
    identical = repeats.identical_writes(call)
    in_doubt = Q(effect=Effect.MAY_HAVE_CHANGED)
    landed_unnamed = Q(status=Status.SUCCESS, resource_id="", ended_at__gte=call.sent_at)
    if identical.filter(in_doubt | landed_unnamed).exists():
        return True
    siblings = Call.objects.filter(
        NAMES_A_RECORD, owner=call.owner, user_service_id=call.user_service_id, path=call.path
    )
    return bool(record_id) and any(
        others.filter(resource_id=record_id).exists() for others in (identical, siblings)
    )
