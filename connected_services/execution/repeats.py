"""Detects reused idempotency keys and duplicate writes. Database constraints cover the races."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from connected_services import digests, limits
from connected_services.callers.caller import Caller
from connected_services.execution.advice import Advice, ConflictsWithCall
from connected_services.models.call import UNRESOLVED, Call, Effect, Status
from foundation.prepared import prepared
from foundation.refusals import Refusal

# Naming these lets the index pass over the successes, which may be very many.
_UNSUCCESSFUL = [status for status in Status if status != Status.SUCCESS]


def calls_of(caller: Caller) -> QuerySet[Call]:
    return Call.objects.filter(owner=caller.subject, caller=caller.agent)


def with_key(caller: Caller, key: str) -> Call | None:
    return keyed_calls.first(caller.subject, caller.agent, key) if key else None


@prepared
def keyed_calls(owner: str, caller: str, key: str) -> QuerySet[Call]:
    return _keyed(owner, caller).filter(idempotency_key=key)


def with_arguments(caller: Caller, key: str, arguments_digest: str) -> Call | None:
    """Return the call that had this key and these very arguments, alone or in a batch."""
    if not key:
        return None
    if (alone := with_key(caller, key)) and alone.arguments_digest == arguments_digest:
        return alone
    start = digests.key_in_batch(key)
    return _with_key_between.first(*caller.identity, start, f"{start}z", arguments_digest)


def with_request(caller: Caller, key: str, request_digest: str) -> Call | None:
    """Return the call that made this request under this key, alone or in a batch."""
    if not key:
        return None
    if (alone := with_key(caller, key)) and alone.request_digest == request_digest:
        return alone
    return with_key(caller, digests.key_in_batch(key, request_digest))


def earlier_with_key(caller: Caller, call: Call) -> Call | None:
    """Return the earlier call with this idempotency key. Refuse if its request differs."""
    first = with_key(caller, call.idempotency_key)
    if first and first.request_digest != call.request_digest:
        message = "This idempotency key was already used for a different request."
        raise ConflictsWithCall("tool_admission_conflict", message, Advice.USE_NEW_KEY, first.pk)
    return first


def original_of(caller: Caller, call: Call, repeat_of: UUID) -> Call:
    original = calls_of(caller).filter(pk=repeat_of).first()
    if original is None:
        message = "`repeat_of` names no call of this caller."
        raise Refusal("CALL_NOT_FOUND", message, "Use the call_id you were given.", status=404)
    if call.is_read or original.request_digest != call.request_digest:
        raise Refusal(
            "tool_admission_conflict",
            "`repeat_of` must name an identical write.",
            "Send exactly the first request, or leave `repeat_of` out.",
            status=409,
        )
    return original


def identical_writes(call: Call) -> QuerySet[Call]:
    """Return the other writes with the same request digest, newest first."""
    # They may be any caller's: two agents can plan the same payment.
    return Call.objects.filter(is_read=False, request_digest=call.request_digest).exclude(
        pk=call.pk
    )


def succeeded_since(call: Call) -> QuerySet[Call]:
    return identical_writes(call).filter(status=Status.SUCCESS, ended_at__gt=call.created_at)


def blocker_of(call: Call) -> Call | None:
    """Return the unresolved identical write that blocks this one, if there is one."""
    if call.origin or not _any_unsuccessful(call.request_digest):
        return None
    unresolved = identical_writes(call).filter(status__in=UNRESOLVED)
    if call.repeat_of:
        unresolved = unresolved.filter(created_at__gt=call.repeat_of.created_at)
    return unresolved.first()


def duplicate(caller: Caller, blocker: Call | None) -> Refusal:
    code = "DUPLICATE_OF_UNRESOLVED_CALL"
    message = "An identical write is still unresolved, so this one was not sent."
    if blocker and (blocker.owner, blocker.caller) == (caller.subject, caller.agent):
        return ConflictsWithCall(code, message, Advice.READ_OR_REPEAT_DUPLICATE, blocker.pk)
    next_action = "Another caller made it. Wait for it to end, or ask its owner to resolve it."
    return Refusal(code, message, next_action, status=409)


def just_made(caller: Caller, call: Call) -> Call | None:
    """Return the caller's latest write, if it is identical to this one and has just succeeded."""
    # Another method sets a state, which someone else may have changed since.
    if call.method != "POST":
        return None
    first = (
        identical_writes(call)
        .filter(status=Status.SUCCESS, origin="", owner=caller.subject, caller=caller.agent)
        .filter(ended_at__gt=timezone.now() - limits.REPEAT_WINDOW)
        .first()
    )
    if first is None:
        return None
    # Locking, unlocking and locking again is no repeat.
    since = calls_of(caller).filter(is_read=False, created_at__gt=first.created_at)
    return None if since.exclude(effect=Effect.NOT_APPLIED).exists() else first


def already_made(first: Call) -> Refusal:
    return Refusal(
        "WRITE_REPEATED",
        "You have just made this very write, and it succeeded, so it was not sent again. "
        "With `repeat_of` set to details.call_id, the person is asked about a second one.",
        "That step is done. Go on to the request's next step or, if it has none, tell the person.",
        status=409,
        call_id=str(first.pk),
        identifiers=first.identifiers,
    )


def provider_key_for(call: Call, retry_of: Sequence[str] = ()) -> str:
    """Return the idempotency key to send to the provider: normally the call's id.

    If an identical write went unanswered and was then not found, its key is reused. That write
    could still be applied, and a provider that honours keys then acts only once. So is the
    key of an identical write among `retry_of`, as when that call itself is retried.
    """
    if retry_of and (first := identical_writes(call).filter(pk__in=retry_of).first()):
        return first.provider_key
    if not _any_unsuccessful(call.request_digest):
        return str(call.pk)
    earlier = identical_writes(call).filter(origin=call.origin)
    unclear = earlier.filter(status__in=_UNSUCCESSFUL).exclude(unclear_at=None).first()
    if unclear is None or unclear.effect != Effect.NOT_APPLIED:
        return str(call.pk)
    # Writes that were plainly refused since then change nothing about that.
    has_landed = earlier.filter(status=Status.SUCCESS, created_at__gt=unclear.created_at).exists()
    return str(call.pk) if has_landed else unclear.provider_key


@prepared
def _any_unsuccessful(request_digest: str) -> QuerySet[Call, Any]:
    """Find an identical write that has not succeeded. Nearly always there is none."""
    writes = Call.objects.filter(is_read=False, request_digest=request_digest).order_by()
    return writes.filter(status__in=_UNSUCCESSFUL).values_list("pk")[:1]


@prepared
def _with_key_between(
    owner: str, caller: str, first: str, last: str, arguments_digest: str
) -> QuerySet[Call]:
    between = _keyed(owner, caller).filter(idempotency_key__gt=first, idempotency_key__lt=last)
    return between.filter(arguments_digest=arguments_digest)


def _keyed(owner: str, caller: str) -> QuerySet[Call]:
    # Repeating the constraint's condition lets the database use its partial index.
    return Call.objects.filter(owner=owner, caller=caller).exclude(idempotency_key="").order_by()
