"""What became of an ended run's writes, according to the ledger. Its steps may not have heard."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from connected_services.callers.caller import Caller
from connected_services.execution import actions as call_actions
from connected_services.execution import payloads, repeats
from connected_services.models.call import NOT_YET_SENT, Call, Effect, Status
from foundation.refusals import Link, Refusal
from workflows.language.steps import tool_of
from workflows.language.steps.tool_call import CODE_EXECUTE
from workflows.models import Run, StepRun
from workflows.retries import refusals
from workflows.retries.tree import Tree, calls_a_tool
from workflows.runs import code, frames, service_calls
from workflows.runs.results import Failure

_KEYS_PER_QUERY = 500


def made_by(run: Run, rows: Iterable[StepRun]) -> dict[int, list[Call]]:
    """Return the writes that these steps submitted in this run, by step, oldest first."""
    # By key, since a step does not know of a call whose worker died or came too late.
    keys = {
        service_calls.idempotency_key_of(row, tries): row.pk
        for row in filter(calls_a_tool, rows)
        for tries in range(1, row.tries + 1)
    }
    mine = Call.objects.exclude(idempotency_key="").filter(owner=run.invoker, caller=run.caller)
    calls = _by("idempotency_key", list(keys), mine.filter(is_read=False))
    found = defaultdict(list)
    for key, step_id in keys.items():
        if (call := calls.get(key)) and service_calls.step_id_of(call) == step_id:
            found[step_id].append(call)
    return found


def of_unfinished(run: Run, tree: Tree) -> dict[int, list[Call]]:
    """Return each unfinished step's writes, with those from the runs that this one continues."""
    rows = tree.unfinished.values()
    own = made_by(run, rows)
    earlier = _by("id", [pk for row in rows for pk in row.earlier_calls or ()], Call.objects.all())
    found = {
        row.pk: [*(earlier[pk] for pk in row.earlier_calls or ()), *own[row.pk]] for row in rows
    }
    return {step_id: calls for step_id, calls in found.items() if calls}


def settled(caller: Caller, run: Run, tree: Tree) -> dict[int, list[Call]]:
    """Return `of_unfinished`, once each is known to be applied or may be sent again.

    It reads writes back as `caller`, so call it outside a transaction.
    """
    found, lineage = of_unfinished(run, tree), [each.pk for each in run.lineage()]
    for step_id, calls in found.items():
        row = tree.rows[step_id]
        # Stopping it settles the race with a worker that was about to send it as the run ended.
        calls[:] = [
            call_actions.stop_call(call, "") if call.status in NOT_YET_SENT else call
            for call in calls
        ]
        if tool_of(frames.step_of(run, row)) == CODE_EXECUTE:
            calls[:] = [call for call in calls if not _never_started(row, call)]
            if any(call.has_written and _error_of_program(call) for call in calls):
                message = f"The program of step '{row.label}' ran, and may have made changes."
                raise refusals.not_safe(message, **_naming(row, calls[-1]))
        if calls and not any(call.has_written for call in calls):
            _require_absent(caller, run, row, calls, lineage)
    return found


def may_have_happened(call: Call) -> bool:
    return call.effect not in (Effect.NOT_STARTED, Effect.NOT_APPLIED) or call.is_in_doubt


def is_unsettled(call: Call) -> bool:
    return call.status in (Status.RUNNING, Status.UNCERTAIN) or call.is_being_read_back


def page_of(call: Call) -> str:
    return reverse("admin:connected_services_call_change", args=[call.pk])


def _require_absent(
    caller: Caller, run: Run, row: StepRun, calls: list[Call], lineage: list[UUID]
) -> None:
    """Hold the step's writes to the rules of `retry` on a call. A read-back may find one."""
    # Earlier ones were judged before this one was sent.
    last = next((call for call in reversed(calls) if call.attempt), calls[-1])
    if last.is_in_doubt and last.has_ended:
        if admission := payloads.admission_of(last.pk):
            call_actions.read_back_if_in_doubt(caller, last, admission)
        elif last.run_id == run.pk:
            raise refusals.expired(f"The request of step '{row.label}'")
    if last.has_written:
        return
    if call := next(filter(is_unsettled, calls), None):
        raise _unsettled(row, call)
    link = Link("See the write", page_of(last))
    if last.is_unproven:
        message = (
            f"The write of step '{row.label}' may have happened before the service answered 404, "
            "and reading it back did not show that it is absent."
        )
        raise refusals.not_safe(message, **_naming(row, last)).on_pages(link=link)
    # Its request may have been mended since. And a loop may well have two identical items.
    first = next(call for call in calls if call.request_digest == calls[-1].request_digest)
    if repeats.succeeded_since(first).exclude(run_id__in=lineage).exists():
        message = f"A write identical to that of step '{row.label}' has succeeded since it failed."
        raise refusals.not_safe(message, **_naming(row, last)).on_pages(link=link)


def _never_started(row: StepRun, call: Call) -> bool:
    """Whether the code service took the request, and answered that it could not run it."""
    if not call.has_written:
        return False
    if call.pk == row.call_id and row.error_code == code.NOT_STARTED:
        return True
    return _error_of_program(call) == code.NOT_STARTED


def _error_of_program(call: Call) -> str:
    result = code.result_of((payloads.result_of(call) or {}).get("body") or "")
    return result.code if isinstance(result, Failure) else ""


def _unsettled(row: StepRun, call: Call) -> Refusal:
    if call.has_ended:
        message = f"The write of step '{row.label}' may or may not have happened."
        next_action = "Have a person check the service and resolve the call, then retry the run."
        for_people = "Check the service and say what happened, then retry the run."
    else:
        message = f"The write of step '{row.label}' is still under way."
        next_action = for_people = "Let the call end, then retry the run."
    refusal = Refusal(
        "WORKFLOW_WRITE_UNSETTLED", message, next_action, status=409, **_naming(row, call)
    )
    return refusal.on_pages(next_action=for_people, link=Link("See the write", page_of(call)))


def _naming(row: StepRun, call: Call) -> dict[str, Any]:
    return {"stepId": row.label, "callId": str(call.pk), "url": settings.PUBLIC_URL + page_of(call)}


def _by(field: str, wanted: list[str], calls: QuerySet[Call]) -> dict[str, Call]:
    return {
        str(getattr(call, field)): call
        for start in range(0, len(wanted), _KEYS_PER_QUERY)
        for call in calls.filter(
            **{f"{field}__in": wanted[start : start + _KEYS_PER_QUERY]}
        ).order_by()
    }
