"""Starts a step, and dispatches its action to the part of the engine that performs it."""

from dataclasses import replace

from workflows.language.actions import (
    Ask,
    AskModel,
    Cached,
    CallTool,
    Delay,
    Done,
    FanOut,
    RecordEvent,
)
from workflows.language.selectors import PublishedSelector
from workflows.language.steps import tool_of, type_of
from workflows.language.steps.tool_call import DOCUMENT_EXTRACT
from workflows.models import Run, StepRun
from workflows.models.runs import StepStatus
from workflows.runs import (
    caches,
    draft_rehearsals,
    frames,
    model_calls,
    pages,
    service_calls,
    states,
)
from workflows.runs.files import extraction, visibility
from workflows.runs.results import StepOutcome, Wait
from workflows.runs.waits import performing


def perform(run: Run, row: StepRun) -> StepOutcome:
    outcome = _perform(run, row)
    return pages.read(run, row, outcome) if row.is_page else outcome


def _perform(run: Run, row: StepRun) -> StepOutcome:
    if type_of(row.step_type).action is CallTool and (call := service_calls.current_call(run, row)):
        return service_calls.outcome_of(run, call, tool_of(frames.step_of(run, row)))
    if row.status == StepStatus.WAITING and row.children.exists():
        return StepOutcome(Wait())
    match action := frames.action_of(run, row):
        case CallTool() if action.tool == DOCUMENT_EXTRACT:
            return StepOutcome(extraction.extract(run, row, action))
        case CallTool() | AskModel():
            return _call_out(run, row, action)
        case RecordEvent() | Delay() | Ask():
            return StepOutcome(performing.perform(run, row, action))
        case Done():
            workflow = frames.workflow_of(run, row)
            step = workflow.step(row.step_id)
            return StepOutcome(
                states.failure_to_keep(workflow, step, action, row.call_depth) or action
            )
        case Cached() if (stored := caches.load(run, row, action)) is not None:
            return StepOutcome(Done(stored))
        case FanOut(over_files=True):
            return StepOutcome(replace(action, items=visibility.refs_seen_by(run, row)))
    return StepOutcome(action)


def _call_out(run: Run, row: StepRun, action: CallTool | AskModel) -> StepOutcome:
    if run.binding.is_draft:
        return StepOutcome(draft_rehearsals.answer(run, row, action))
    if isinstance(action, CallTool):
        return service_calls.submit(run, row, action)
    return StepOutcome(model_calls.ask(run, row, action))


def is_slow(run: Run, row: StepRun) -> bool:
    """Return whether performing the step blocks the worker. A submitted call has its own task."""
    action = type_of(row.step_type).action
    if action is not CallTool or row.status != StepStatus.READY:
        return action is AskModel
    step = frames.step_of(run, row)
    return tool_of(step) == DOCUMENT_EXTRACT or isinstance(step.selector, PublishedSelector)
