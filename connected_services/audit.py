"""Writing the audit trail. It never holds arguments, paths, bodies or messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import cast
from uuid import UUID

from django.core.cache import cache
from django.db.models import Model
from rest_framework.exceptions import APIException

from approvals.errors import PersonRequired
from approvals.people import Person
from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.metrics import count_refusal
from connected_services.models import AuditEvent, Call
from foundation import statements
from foundation.refusals import TooManyRequests

_TARGET_CHARS = 128


@dataclass
class Attempt:
    """The facts known about a request so far, which are recorded if it is refused."""

    target: str
    user_service_id: str = ""
    service_slug: str = ""
    method: str = ""
    digest: str = ""


def record_call(call: Call, event: str, actor: str = "") -> None:
    entry = AuditEvent(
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
    statements.insert(entry)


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
        if is_repeated_429(caller, refusal):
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


def record_policy_change(record: Model, actor: str, change: str) -> None:
    AuditEvent.objects.create(
        event="policy_changed",
        owner=actor,
        actor=actor,
        target=f"{record._meta.verbose_name} {record.pk}",
        outcome=change,
    )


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
