"""Several calls in one request. Each runs as if it had come alone, and has a result of its own."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent_tools import limits
from agent_tools.registry import Arguments, Context, Reply
from connected_services import audit, rate_limits
from connected_services.api.errors import as_refusal, database_unavailable, internal_error
from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.execution import actions, capacity, documents
from connected_services.execution.advice import GET_CALL, ConflictsWithCall, FollowUp
from connected_services.models.call import NOT_YET_SENT, Call, ReadBack, Status
from foundation.refusals import Unauthorized
from foundation.text import compact_json

logger = logging.getLogger(__name__)

Document = dict[str, Any]

KIND = "connected_service_batch"
_SUCCEEDED, _DRY_RUN, _REFUSED, _UNKNOWN = "succeeded", "dry_run", "refused", "unknown"
# Reads and writes name these two outcomes differently.
_COUNTED_AS: dict[str, str] = {Status.SUCCESS: _SUCCEEDED, Status.ERROR: "failed"}
_SUMMARY_BYTES = 4096
_KEPT_WHEN_OMITTED = ("call_id", "status", "effect", "read_back", "replayed", "error_code", "code")
_APPROVE = "Show the person approval_url: its page lists the calls that they can approve together."
_FOLLOW = "Wait with {read}, giving open_call_ids as `call_ids`. Do not send those calls again."
_SOME_FAILED = (
    "Not every call succeeded: follow each result's next_action. "
    "Under a new key, send only calls that changed nothing."
)


def run(
    context: Context,
    each: list[Arguments],
    run_one: Callable[[Context, Arguments], Reply],
    *,
    wait: float,
    until: Callable[[Call], bool],
) -> Reply:
    """Start every call, then wait for them together. `run_one` must not wait."""
    deadline, caller = time.monotonic() + wait, context.caller
    results: list[Document] = []
    for arguments in each:
        attempt = audit.Attempt(context.attempt.target)
        try:
            # The request has paid for the first.
            if results:
                rate_limits.count_requests(caller)
            with audit.recording_refusals(caller, attempt):
                standing.admit(caller)
                own = replace(context, attempt=attempt, idempotency_key="", wait=0)
                results.append(run_one(own, arguments).document)
        except Exception as error:
            # Only a 401 makes a host renew its credential, but it must not hide a call.
            if isinstance(error, Unauthorized) and not any("call_id" in r for r in results):
                raise
            results.append(_refusal(error, context.follow_up))
    for call in open_calls(caller, results):
        capacity.wait_until(until, call, deadline - time.monotonic())
    return reply_now(caller, results, context.follow_up)


def open_calls(caller: Caller, results: list[Document]) -> list[Call]:
    """Return, in order and as they stand now, the calls that had not ended in these results."""
    if not (ids := _open_ids(results)):
        return []
    found = {str(call.pk): call for call in actions.visible_calls(caller).filter(pk__in=ids)}
    return [found[each] for each in ids]


def reply_now(caller: Caller, results: list[Document], follow_up: FollowUp) -> Reply:
    """Bring the results up to date, and sum them up."""
    calls = {str(call.pk): call for call in open_calls(caller, results)}
    results = [
        _current(result, calls[result["call_id"]], follow_up) if _is_open(result) else result
        for result in results
    ]
    counts, open_ids = Counter(map(_counted_as, results)), _open_ids(results)
    asking = (each for each in results if each.get("status") == Status.APPROVAL_REQUIRED)
    approval_url = next(filter(None, (each.get("approval_url") for each in asking)), None)
    has_failures = any(
        not _is_open(each) and _counted_as(each) not in (_SUCCEEDED, _DRY_RUN) for each in results
    )
    advice = (
        approval_url and _APPROVE,
        open_ids and _FOLLOW.format(read=follow_up.read),
        has_failures and _SOME_FAILED,
    )
    document = {
        "kind": KIND,
        "status": _status(counts, is_open=bool(open_ids)),
        "counts": dict(counts),
        "approval_url": approval_url,
        "open_call_ids": open_ids,
        "next_action": " ".join(each for each in advice if isinstance(each, str)) or None,
        "results": _within_limit(results),
    }
    return Reply(document, is_final=not open_ids)


def _refusal(error: Exception, follow_up: FollowUp) -> Document:
    if (refusal := as_refusal(error)) is None:
        logger.error("One call of a batch failed", exc_info=error)
        refusal = internal_error()
    if isinstance(refusal, ConflictsWithCall):
        refusal.next_action = refusal.advice.text(follow_up, refusal.call_id)
    # These two may have come after the call was accepted.
    is_unknown = refusal.code in (internal_error().code, database_unavailable().code)
    status = _UNKNOWN if is_unknown else _REFUSED
    return {"kind": "connected_service_refusal", "status": status, **refusal.document()}


def _current(result: Document, call: Call, follow_up: FollowUp) -> Document:
    shown = documents.document(call, follow_up=follow_up)
    return documents.as_replay(shown) if result["replayed"] else shown


def _is_open(result: Document) -> bool:
    is_being_read_back = result.get("read_back") in (ReadBack.PENDING, ReadBack.RUNNING)
    return is_being_read_back or result.get("status") in (*NOT_YET_SENT, Status.RUNNING)


def _open_ids(results: list[Document]) -> list[str]:
    return list(dict.fromkeys(each["call_id"] for each in results if _is_open(each)))


def _counted_as(result: Document) -> str:
    status: str = result.get("status", _DRY_RUN)
    return _COUNTED_AS.get(status, status)


def _status(counts: Counter[str], *, is_open: bool) -> str:
    if is_open:
        return Status.APPROVAL_REQUIRED if counts[Status.APPROVAL_REQUIRED] else Status.PENDING
    if counts[_SUCCEEDED]:
        return _SUCCEEDED if len(counts) == 1 else "partly_succeeded"
    if counts[Status.UNCERTAIN] or counts[_UNKNOWN]:
        return Status.UNCERTAIN
    return _DRY_RUN if counts[_DRY_RUN] else "failed"


def _within_limit(results: list[Document]) -> list[Document]:
    """Replace the largest results by their outcomes until all fit. None is cut short."""
    shown, sizes = list(results), [len(compact_json(each)) for each in results]
    for index in sorted(range(len(results)), key=lambda n: (sizes[n], n), reverse=True):
        if sum(sizes) <= limits.BATCH_RESULT_BYTES - _SUMMARY_BYTES:
            break
        shown[index] = _omitted(results[index])
        sizes[index] = len(compact_json(shown[index]))
    return shown


def _omitted(result: Document) -> Document:
    # A further `select` has the call_id of the first, whose result is another.
    is_kept = "call_id" in result and not (result["replayed"] and "kept_answer" in result)
    how = f"Get it with {GET_CALL} and this call_id." if is_kept else "Send this call by itself."
    outcome = {name: result[name] for name in _KEPT_WHEN_OMITTED if name in result}
    return {
        "kind": "connected_service_omitted_result",
        "status": _DRY_RUN,
        **outcome,
        "next_action": f"This result did not fit beside the others. {how}",
    }
