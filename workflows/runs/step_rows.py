"""Builds a step's row, and puts its result on it. The caller saves the rows and the run."""

from collections.abc import Iterator, Sequence
from typing import Any

from workflows import limits
from workflows.language.actions import Done, Failed
from workflows.language.model import Step
from workflows.models import Run, StepRun, values
from workflows.models.runs import StepStatus
from workflows.runs.results import Evaluated, Failure


def new(run: Run, workflow_name: str, step: Step, input_ref: str, **fields: Any) -> StepRun:
    run.step_count += 1
    return StepRun(
        run=run,
        workflow_name=workflow_name,
        step_id=step.id,
        step_type=step.type,
        label=step.id,
        input_ref=input_ref,
        timeout_ms=step.timeout_ms,
        **fields,
    )


def after(run: Run, previous: StepRun, step: Step, input_ref: str) -> StepRun:
    return new(
        run,
        previous.workflow_name,
        step,
        input_ref,
        parent_id=previous.parent_id,
        round=previous.round,
        index=previous.index + 1,
        call_depth=previous.call_depth,
        fan_out_id=previous.fan_out_id,
    )


def set_result(run: Run, row: StepRun, result: Done | Failed, output_ref: str) -> None:
    row.output_ref, row.branch_key = output_ref, storable(result.branch_key)
    if isinstance(result, Done):
        row.status, row.error_ref, row.error_code = StepStatus.SUCCEEDED, "", ""
        row.assigns = storable(result.assigns)
    else:
        failure = Failure.of(result)
        row.status, row.error_code, row.is_final = StepStatus.FAILED, failure.code, failure.is_final
        row.error_ref = values.store_error(run, failure.error)


def store_outputs(run: Run, steps: Sequence[Evaluated]) -> Iterator[tuple[Evaluated, str]]:
    """Yield each step with its output's reference, which is blank if it passes its input on."""
    refs = iter(values.store(run, [s.result.output for s in steps if not s.passes_input_on]))
    return ((step, "" if step.passes_input_on else next(refs)) for step in steps)


def set_evaluated(run: Run, row: StepRun, evaluated: Evaluated, output_ref: str) -> None:
    set_result(run, row, evaluated.result, output_ref or row.input_ref)
    row.started_at, row.ended_at = evaluated.started_at, evaluated.ended_at


def storable(text: str) -> str:
    return text[: limits.ERROR_CHARS].replace("\0", "")
