"""Applies a step's outcome to its run. Everything here happens under the run's lock."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, cast

from django.utils import timezone

from connected_services import limits as call_limits
from connected_services.models.call import Call, Effect
from foundation import statements
from workflows import limits
from workflows.definitions import definition_of
from workflows.language import limits as language_limits
from workflows.language import model
from workflows.language.actions import CallWorkflow, Done, Failed, FanOut, ReadPages
from workflows.language.children import gather
from workflows.language.items import is_same_value
from workflows.models import Run, StepRun, values
from workflows.models.runs import OPEN, RunStatus, StepStatus
from workflows.runs import clocks, endings, fan_outs, frames, pages, states, step_rows
from workflows.runs.results import (
    Abort,
    Evaluated,
    Failure,
    StepOutcome,
    TransientFailure,
    UnderLock,
    Wait,
)

TOO_LARGE = "WORKFLOW_LIMIT_EXCEEDED"


class Progress:
    def __init__(self, run: Run) -> None:
        self.run = run

    def begin(self) -> None:
        root = definition_of(self.run.binding.revision).root
        _start(step_rows.new(self.run, root.name, root.first, self.run.input_ref))
        self.run.save()

    def apply(self, row: StepRun, outcome: StepOutcome) -> None:
        """Record the outcome, and add the steps that follow from it. The caller saves the run."""
        if isinstance(outcome.result, UnderLock):
            outcome = replace(outcome, result=outcome.result.apply(self.run, row))
        was_paused, row.claims = bool(row.pause), 0
        wait = outcome.result if isinstance(outcome.result, Wait) else Wait()
        row.pause = wait.pause
        if outcome.call:
            row.call = outcome.call
            if not outcome.call.is_read and outcome.call.has_ended:
                self._record_write(row, outcome.call)
        self._handle(row, outcome)
        if self.run.status == RunStatus.RUNNING:
            if bool(row.pause) or was_paused:
                clocks.sync_with_pauses(self.run)
            self._enforce_limits()
        self.run.state_version += 1

    def _handle(self, row: StepRun, outcome: StepOutcome) -> None:
        match result := outcome.result:
            case Done() if outcome.ahead:
                self._finish_with_following(row, result, outcome.ahead)
            case Done() | Failed():
                self._finish(row, result)
            case Wait():
                self._wait(row, result.at_most)
            case FanOut():
                self._fan_out(row, result, outcome.ahead)
            case ReadPages():
                row.concurrency = 1
                self._wait(row)
                pages.start(self.run, row, result)
            case CallWorkflow():
                self._call_workflow(row, result.name)
            case TransientFailure() if row.setbacks + 1 < call_limits.SEND_ATTEMPTS:
                row.setbacks += 1
                clocks.start(row)
                pause = max(2 ** (row.setbacks - 1), result.retry_after)
                self._start_again(row, pause, result.failure)
            case TransientFailure():
                self._finish(row, result.failure)
            case Abort():
                self._record(row, Failure(result.error, code=result.code))
                endings.end(self.run, RunStatus.FAILED, result.code, result.error)

    def _wait(self, row: StepRun, at_most: timedelta | None = None) -> None:
        clocks.start(row)
        deadlines = (row.timeout_at, timezone.now() + at_most if at_most else None)
        _save(row, status=StepStatus.WAITING, due_at=min(filter(None, deadlines), default=None))

    def _start_again(self, row: StepRun, delay_seconds: float, after: Failure) -> None:
        due_at = timezone.now() + timedelta(seconds=delay_seconds)
        _save(
            row,
            status=StepStatus.READY,
            tries=row.tries + 1,
            due_at=min(due_at, row.timeout_at or due_at),
            error_ref=values.store_error(self.run, after.error),
        )

    def _finish(self, row: StepRun, result: Done | Failed, *, may_retry: bool = True) -> None:
        step = frames.step_of(self.run, row)
        if isinstance(result, Failed):
            result = Failure.of(result)
            if may_retry and row.attempt < step.retry.max_attempts and not result.is_final:
                delay = step.retry.delay_seconds(row.attempt)
                row.attempt, row.setbacks, row.timeout_at = row.attempt + 1, 0, None
                self._start_again(row, delay, result)
                return
        self._record(row, result)
        if row.is_page:
            self._page_finished(row, result)
        elif row.nesting:
            self._child_finished(row)
        elif isinstance(result, Done):
            self._continue_after(row, step, result)
        else:
            self._handle_error(row, step, result)

    def _finish_with_following(self, row: StepRun, done: Done, ahead: Sequence[Evaluated]) -> None:
        self._record(row, done)
        rows = []
        for evaluated, output_ref in step_rows.store_outputs(self.run, ahead):
            row = step_rows.after(self.run, row, evaluated.step, row.output_ref)
            step_rows.set_evaluated(self.run, row, evaluated, output_ref)
            rows.append(row)
        statements.insert_all(rows)
        if self._enforce_limits():
            self._continue_after(row, ahead[-1].step, cast(Done, ahead[-1].result))

    def _record(self, row: StepRun, result: Done | Failure) -> None:
        is_passed_on = is_same_value(result.output, values.load(self.run, row.input_ref))
        ref = row.input_ref if is_passed_on else values.store(self.run, [result.output])[0]
        step_rows.set_result(self.run, row, result, ref)
        _save(row, due_at=None, timeout_at=None, ended_at=timezone.now())

    def _continue_after(self, row: StepRun, step: model.Step, done: Done) -> None:
        following = frames.workflow_of(self.run, row).after(step, done)
        self._continue(row, following, done.output, row.output_ref)

    def _handle_error(self, row: StepRun, step: model.Step, failure: Failure) -> None:
        workflow, on_error = frames.workflow_of(self.run, row), step.on_error
        if on_error.strategy == "skip":
            output = failure.output if on_error.default_output is None else on_error.default_output
            following = workflow.after(step, Done(output, failure.branch_key))
        elif on_error.strategy == "fallback" and on_error.fallback_step:
            output = failure.output if failure.output.strip() else failure.error
            following = workflow.step(on_error.fallback_step)
        else:
            self._leave_workflow(row, failure)
            return
        self._continue(row, following, output, values.store(self.run, [output])[0])

    def _continue(self, row: StepRun, following: model.Step | None, output: str, ref: str) -> None:
        if following is None:
            self._leave_workflow(row, Done(output), ref)
        elif row.index + 1 >= limits.STEPS_IN_SEQUENCE:
            error = f"The workflow has run {limits.STEPS_IN_SEQUENCE} steps in a row. Does it loop?"
            endings.end(self.run, RunStatus.FAILED, TOO_LARGE, error)
        else:
            _start(step_rows.after(self.run, row, following, ref))

    def _leave_workflow(self, last: StepRun, result: Done | Failure, output_ref: str = "") -> None:
        if last.parent_id:
            self._finish(frames.parent_of(last), result)
        elif isinstance(result, Done):
            self.run.output_ref = output_ref
            if conflict := states.commit(self.run):
                endings.end(self.run, RunStatus.FAILED, conflict.code, conflict.error)
            else:
                endings.end(self.run, RunStatus.COMPLETED)
        else:
            endings.end(self.run, RunStatus.FAILED, result.code, result.error)

    def _call_workflow(self, row: StepRun, name: str) -> None:
        if row.call_depth >= language_limits.CALL_DEPTH:
            error = f"Workflows may call each other at most {language_limits.CALL_DEPTH} deep."
            self._finish(row, Failure(error, code=TOO_LARGE, is_final=True))
            return
        self._wait(row)
        # Starting over would repeat what it wrote, so a retry goes on from the step that failed.
        # So does a continuation, in which that step is queued.
        if row.wrote or row.children.filter(status=StepStatus.QUEUED).exists():
            fan_outs.reopen(
                row.children.filter(pk__in=row.children.order_by("-id").values("pk")[:1])
            )
            return
        child = definition_of(self.run.binding.revision).by_name[name]
        first = step_rows.new(
            self.run,
            child.name,
            child.first,
            row.input_ref,
            parent=row,
            round=row.tries,
            call_depth=row.call_depth + 1,
            fan_out_id=row.fan_out_id,
        )
        _start(first)

    def _fan_out(self, row: StepRun, fan_out: FanOut, ahead: Sequence[Evaluated]) -> None:
        if not fan_out.items:
            self._finish(row, gather(frames.step_of(self.run, row), []))
            return
        row.concurrency = fan_out.concurrency
        self._wait(row)
        fan_outs.start(self.run, row, fan_out, ahead)
        # None is open if all are pure, or on a retry after the joining of their results failed.
        if self._enforce_limits() and not row.children.filter(status__in=OPEN).exists():
            self._child_finished(row.children.latest("index"))

    def _child_finished(self, child: StepRun) -> None:
        parent = frames.parent_of(child)
        if result := fan_outs.after_child(self.run, parent, child):
            self._finish(parent, result)

    def _page_finished(self, page: StepRun, result: Done | Failure) -> None:
        parent = frames.parent_of(page)
        if whole := pages.after_page(self.run, parent, page, result):
            # Each page has had the step's attempts.
            self._finish(parent, whole, may_retry=False)

    def _record_write(self, row: StepRun, call: Call) -> None:
        # A write that a read-back missed may still arrive, and only this step has its key.
        if call.effect != Effect.NOT_APPLIED or call.is_in_doubt:
            frames.mark_as_written(row)

    def _enforce_limits(self) -> bool:
        """End a run that has grown too large. Return whether it may go on."""
        if self.run.step_count > limits.STEPS_PER_RUN:
            error = f"A run may have at most {limits.STEPS_PER_RUN} steps."
        elif self.run.stored_bytes > limits.RUN_BYTES:
            error = f"A run's inputs and outputs may take at most {limits.RUN_BYTES} bytes."
        else:
            return True
        endings.end(self.run, RunStatus.FAILED, TOO_LARGE, error)
        return False


def _start(row: StepRun) -> None:
    row.due_at = timezone.now()
    statements.insert(row)


def _save(row: StepRun, **changes: Any) -> None:
    """Save the row with a new version, which invalidates any worker's lease on it."""
    for name, value in changes.items():
        setattr(row, name, value)
    statements.save(row, counter="version")
