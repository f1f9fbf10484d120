"""Writing the audit trail. It never holds a request's arguments, path or body, or a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, cast
from uuid import UUID

from django.core.cache import cache
from django.db.models import Model
from rest_framework.exceptions import APIException

from approvals.errors import PersonRequired
from approvals.models import Approval, StandingApproval
from approvals.people import Person
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.metrics import count_refusal
from connected_services.models import AuditEvent, Call
from foundation import statements
from foundation.refusals import Forbidden, TooManyRequests
from foundation.text import compact_json

_TARGET_CHARS = 128


class AuditedRefusal(Forbidden):
    """A refusal that may have been audited where it arose, with more facts than an `Attempt`."""

    is_audited = False


@dataclass
class Attempt:
    """The facts known about a request so far, which are recorded if it is refused."""

    target: str
    user_service_id: str = ""
    service_slug: str = ""
    method: str = ""
    digest: str = ""


def record_call(call: Call, event: str, actor: str = "") -> None:
    statements.insert(_event_of(call, event, actor))


def record_denial(call: Call, denial: AuditedRefusal, *, is_in_ledger: bool) -> None:
    entry = _event_of(call, "refused")
    entry.outcome, entry.code = "refused", denial.code
    entry.call_id = call.pk if is_in_ledger else None
    statements.insert(entry)
    denial.is_audited = True


def _event_of(call: Call, event: str, actor: str = "") -> AuditEvent:
    return AuditEvent(
        event=event,
        owner=call.owner,
        caller=call.caller,
        actor=actor,
        target=call.tool_set,
        call_id=call.pk,
        user_service_id=call.user_service_id,
        service_slug=call.service_slug,
        method=call.method,
        digest=call.request_digest,
        outcome=call.status,
        effect=call.effect,
        code=call.error_code,
        grant_id=call.grant_id,
        run_id=call.run_id,
        approval_id=call.approval_id,
        attempt=call.attempt or None,
        http_status=call.http_status,
        is_read=call.is_read,
    )


def record_action(caller: Caller, event: str, target: str, **facts: str | UUID) -> None:
    """Record a caller's action that is not a call, such as granting a call site."""
    AuditEvent.objects.create(
        event=event,
        owner=caller.subject,
        caller=caller.agent,
        actor=caller.subject if caller.is_person else "",
        target=target[:_TARGET_CHARS],
        **facts,
    )


def record_maintenance(event: str, target: str, **facts: str | UUID) -> None:
    """Record an action of the `aevatar` command, which has no known actor."""
    AuditEvent.objects.create(event=event, target=target[:_TARGET_CHARS], **facts)


@contextmanager
def recording_refusals(caller: Caller, attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except APIException as refusal:
        # A serializer's codes come keyed by the caller's own field names.
        codes = refusal.get_codes()
        code = codes if isinstance(codes, str) else "invalid_arguments"
        count_refusal(code)
        is_audited = isinstance(refusal, AuditedRefusal) and refusal.is_audited
        if is_audited or is_repeated_429(caller, refusal):
            raise
        AuditEvent.objects.create(
            event="refused",
            owner=caller.subject,
            caller=caller.agent,
            outcome="refused",
            code=code,
            **asdict(attempt),
        )
        raise


def record_policy_change(actor: str, before: Model | None, after: Model | None) -> None:
    """Record an edit of a rule, a profile or an approver, with what it said on either side."""
    record = cast(Model, after or before)
    AuditEvent.objects.create(
        event="policy_changed",
        owner=actor,
        actor=actor,
        target=f"{record._meta.verbose_name} {record.pk}",
        outcome="saved" if after else "deleted",
        before=before and _stated_fields(before),
        after=after and _stated_fields(after),
    )


def _stated_fields(record: Model) -> dict[str, str]:
    # As text, because a database may respell a JSON number, and a seal covers every digit.
    fields = (field for field in record._meta.concrete_fields if not field.primary_key)
    values: dict[str, Any] = {field.name: field.value_from_object(record) for field in fields}
    return {
        name: str(value) if isinstance(value, str) else compact_json(value).decode()
        for name, value in values.items()
        if value not in (None, "", [], {})
    }


def record_partial_approval(approval: Approval, actor: str) -> None:
    record_call(Call.objects.get(pk=approval.call_id), "approved_in_part", actor)


def record_standing_change(standing: StandingApproval, actor: str) -> None:
    call = Call.objects.get(pk=standing.approval.call_id)
    AuditEvent.objects.create(
        event="standing_withdrawn" if standing.withdrawn_at else "standing_granted",
        owner=call.owner,
        caller=call.caller,
        actor=actor,
        target=f"{standing.calls} calls until {standing.expires_at:%Y-%m-%d %H:%M} UTC",
        user_service_id=call.user_service_id,
        service_slug=call.service_slug,
        approval_id=standing.pk,
    )


def record_standing_use(standing: StandingApproval, call_id: UUID) -> None:
    entry = _event_of(Call.objects.get(pk=call_id), "standing_used", standing.approval.decided_by)
    entry.approval_id = standing.pk
    statements.insert(entry)


def record_refused_decision(person: Person, route: str) -> None:
    record_action(
        cast(Caller, person), "refused", route, outcome="refused", code=PersonRequired.default_code
    )


def is_repeated_429(caller: Caller, refusal: APIException) -> bool:
    """Whether this caller got the same 429 recently. A flood is audited once per interval."""
    if not isinstance(refusal, TooManyRequests):
        return False
    key = f"flood:{hash(caller.identity)}:{refusal.get_codes()}"
    return not cache.add(key, True, limits.FLOOD_AUDIT_INTERVAL)
