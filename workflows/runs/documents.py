"""A run as the API shows it. Its scope sees its state; only its invoker sees its data."""

from typing import Any

from django.conf import settings

from workflows import limits
from workflows.models import Run, StepRun, values
from workflows.models.runs import Pause, RunStatus, StepStatus
from workflows.runs import rehearsals
from workflows.runs.waits import questions

_SUCCESS: dict[str, bool] = {StepStatus.SUCCEEDED: True, StepStatus.FAILED: False}


def status_of(run: Run, rows: list[StepRun] | None = None) -> str:
    """Return the run's status or, if it is paused, the first thing that it waits for."""
    if run.status != RunStatus.RUNNING:
        return run.status
    stored = run.steps.exclude(pause="").order_by().values_list("pause", flat=True).distinct()
    pauses = set(stored) if rows is None else {row.pause for row in rows}
    return next((pause for pause in Pause.values if pause in pauses), run.status)


def summary(run: Run, rows: list[StepRun] | None = None) -> dict[str, Any]:
    """Return the run's summary. Pass `rows` to keep it consistent with steps already loaded."""
    return {
        "runId": str(run.pk),
        "workflowName": run.binding.revision.name,
        "status": status_of(run, rows),
        "mode": run.mode,
        "isDraft": run.binding.is_draft,
        "success": None if run.status == RunStatus.RUNNING else run.status == RunStatus.COMPLETED,
        "stateVersion": run.state_version,
        "scopeId": run.workflow.scope_id,
        "memberId": run.workflow.member_id,
        "revisionId": str(run.binding.revision),
        "invoker": run.invoker,
        "startedAtUtc": run.created_at.isoformat(),
        "completedAtUtc": run.ended_at and run.ended_at.isoformat(),
        "errorCode": run.error_code or None,
        "previousRunId": run.previous_id and str(run.previous_id),
        "isContinuation": run.is_continuation,
        "url": settings.PUBLIC_URL + run.get_absolute_url(),
    }


def detail(run: Run, *, with_data: bool) -> dict[str, Any]:
    rows = list(run.steps.select_related("call__approval"))
    refs = [run.input_ref, run.output_ref, run.error_ref]
    refs += [ref for row in rows for ref in (row.output_ref, row.error_ref)]
    texts = values.load_all(run, refs) if with_data else {}
    steps = {row.pk: _step(row) for row in rows}
    if with_data:
        for row in rows:
            steps[row.pk] |= _step_data(row, texts)
        for step_id, question in questions.documents(run, run.steps.all()).items():
            steps.get(step_id, {})["question"] = question
        for write in rehearsals.withheld_writes(run):
            steps.get(write.step.pk, {})["withheldWrite"] = write.document()
    events = run.events.select_related("step") if with_data else []
    return {
        "summary": summary(run, rows),
        "nextRunId": (following := run.following()) and str(following.pk),
        "input": texts.get(run.input_ref),
        "finalOutput": texts.get(run.output_ref),
        "finalError": texts.get(run.error_ref),
        "statistics": {
            "totalSteps": len(rows),
            "completedSteps": sum(row.status in _SUCCESS for row in rows),
        },
        "steps": list(steps.values()),
        "events": questions.event_documents(run, events),
    }


def tool_approval(row: StepRun) -> dict[str, Any] | None:
    if not (row.call and row.call.approval_id):
        return None
    return {
        "executionId": str(row.pk),
        "toolCallId": str(row.call_id),
        "approvalRequestId": str(row.call.approval_id),
    }


def _step(row: StepRun) -> dict[str, Any]:
    return {
        "stepId": row.label,
        "stepType": row.step_type,
        "workflowName": row.workflow_name,
        "status": row.pause or row.status,
        "success": _SUCCESS.get(row.status),
        "attempt": row.attempt,
        "carriedOver": row.is_carried_over,
        "startedAtUtc": row.started_at and row.started_at.isoformat(),
        "completedAtUtc": row.ended_at and row.ended_at.isoformat(),
        "outputPreview": None,
        "error": None,
        "toolApproval": None,
        "approvalUrl": None,
        "question": None,
        "withheldWrite": None,
        "callId": None,
        "effect": row.call.effect if row.call and not row.call.is_read else None,
    }


def _step_data(row: StepRun, texts: dict[str, str]) -> dict[str, Any]:
    output = texts.get(row.output_ref)
    approval = row.call.approval if row.call and row.pause == Pause.APPROVAL else None
    return {
        "outputPreview": output and output[: limits.PREVIEW_CHARS],
        "error": texts.get(row.error_ref),
        "toolApproval": tool_approval(row) if row.pause == Pause.APPROVAL else None,
        "approvalUrl": approval and approval.url,
        "callId": row.call_id and str(row.call_id),
    }
