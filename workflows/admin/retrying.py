"""Retrying a run from its page, and the page that comes before running it again."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest

from connected_services.callers.caller import Caller
from connected_services.execution.actions import visible_calls
from connected_services.models import Call
from console.sign_in.person import person_of
from foundation.digests import digest
from workflows import limits
from workflows.models import Run
from workflows.models.runs import RunMode, RunStatus, Source, StepStatus
from workflows.retries import actions, writes
from workflows.runs import actions as run_actions
from workflows.runs.files import access


def ways_on(person: Caller, run: Run) -> dict[str, Any]:
    """Return what an ended run's page offers."""
    if run.status == RunStatus.RUNNING or run.mode == RunMode.REHEARSAL:
        return {}
    if following := run.following():
        return {"following": following}
    if run.workflow.deleted_at or not run_actions.is_invoker(person, run):
        return {}
    if run.status != RunStatus.FAILED:
        return {"may_run_again": True}
    return {
        "may_run_again": True,
        "may_retry": actions.may_retry(person, run),
        "is_retried_by_agent": not actions.may_retry(person, run),
        "is_rebound": bool(
            (binding := run.workflow.binding) and binding.revision_id != run.binding.revision_id
        ),
        "unsettled": _unsettled(person, run),
    }


def before_running_again(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Return the context for run_again.html. `shown` changes if its facts do."""
    person = person_of(request)
    actions.require_may_run_again(person, run)
    binding, repeated = (
        run_actions.runnable_binding(run.workflow),
        actions.repeated_by_running_again(run),
    )
    facts = [str(binding.revision), [[str(call.pk), call.effect] for _, call in repeated]]
    return {
        "title": f"Run {run.workflow} again",
        "run": run,
        "binding": binding,
        "page": Paginator(repeated, limits.SHOWN_STEPS).get_page(request.GET.get("page")),
        "uploads": [f for f in access.files_of(person, run) if f.row.source == Source.UPLOAD],
        "may_retry": run.status == RunStatus.FAILED and actions.may_retry(person, run),
        "shown": digest("aevatar.run-again.v1", facts),
    }


def _unsettled(person: Caller, run: Run) -> list[Call]:
    steps = run.steps.filter(is_carried_over=False).exclude(status=StepStatus.SUCCEEDED)
    made = (call for calls in writes.made_by(run, steps).values() for call in calls)
    found = [call.pk for call in made if writes.is_unsettled(call)][: limits.SHOWN_WAITS]
    return list(visible_calls(person).filter(pk__in=found))
