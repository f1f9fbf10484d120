"""Runs a fan-out's children, and carries out what its step type decides as they finish."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from connected_services.execution import ledger
from foundation import statements
from foundation.prepared import prepared
from foundation.refusals import Refusal
from workflows.binding import proofs
from workflows.language.actions import (
    Action,
    AddChild,
    CallTool,
    Done,
    Failed,
    FanOut,
    StoreInCache,
)
from workflows.language.children import child_label, child_step, children_of, gather, reducer_of
from workflows.language.items import is_json_element, is_same_value
from workflows.language.limits import FAN_OUT_WORKERS
from workflows.language.model import Step
from workflows.language.steps import type_of
from workflows.language.variables import Variables
from workflows.models import Run, StepRun, values
from workflows.models.runs import OPEN, StepStatus
from workflows.runs import caches, endings, frames, step_rows
from workflows.runs.results import Evaluated, Failure


def start(run: Run, parent: StepRun, fan_out: FanOut, ahead: Sequence[Evaluated]) -> None:
    """Create and start a fan-out's children. On a retry, only those that failed run again."""
    if parent.children.exists():
        reopen(parent.children.filter(status=StepStatus.FAILED), status=StepStatus.QUEUED)
    else:
        _create_children(run, parent, fan_out, ahead)
    queued = parent.children.filter(status=StepStatus.QUEUED).order_by("index")
    if (first := queued.first()) and not _asks_a_person(run, first):
        queued = parent.children.filter(pk__in=queued.values("pk")[: parent.concurrency])
    queued.update(status=StepStatus.READY, due_at=timezone.now())


def add_child(run: Run, parent: StepRun, wanted: AddChild, previous: StepRun) -> None:
    """Add a child that starts at once. `previous` is the child that has just finished."""
    step = frames.step_of(run, parent)
    reducer = reducer_of(step) if wanted.is_reducer else None
    ref = previous.output_ref if wanted.input is None else values.store(run, [wanted.input])[0]
    run.step_count += 1
    _child(
        parent,
        reducer or child_step(step),
        f"{step.id}_reduce" if reducer else child_label(step, wanted.index),
        wanted.index,
        input_ref=ref,
        is_reducer=bool(reducer),
        due_at=timezone.now(),
    ).save()


def reopen(rows: QuerySet[StepRun], status: StepStatus = StepStatus.READY) -> None:
    rows.update(
        status=status,
        due_at=timezone.now() if status == StepStatus.READY else None,
        attempt=1,
        setbacks=0,
        tries=F("tries") + 1,
        version=F("version") + 1,
        ended_at=None,
    )


def is_within_concurrency(child: StepRun) -> bool:
    """Return whether a child may send. Children that need approval all start at once."""
    parent = frames.parent_of(child)
    return len(_open_before(parent.pk, child.index)) < parent.concurrency


def start_next_child(parent: StepRun) -> bool:
    """Start the next queued child, if any. Returns False once every child has finished."""
    for (following,) in _first_queued(parent.pk):
        ready = {"status": StepStatus.READY, "due_at": timezone.now()}
        statements.update(StepRun, {"id": following}, ready)
        return True
    unfinished = parent.children.filter(status__in=OPEN).order_by("index")
    window = list(unfinished.values_list("call", flat=True)[: parent.concurrency])
    if len(window) == parent.concurrency and window[-1]:
        ledger.enqueue(window[-1])
    return bool(window)


def results_of(run: Run, children: list[StepRun]) -> list[Done | Failure]:
    texts = values.load_all(run, (ref for c in children for ref in (c.output_ref, c.error_ref)))
    return [
        Failure(texts.get(c.error_ref, ""), texts[c.output_ref], c.error_code, c.is_final)
        if c.status == StepStatus.FAILED
        else Done(texts[c.output_ref])
        for c in children
    ]


def join_results(run: Run, parent: StepRun) -> Done | Failed:
    children = parent.children.only(
        "parent", "status", "output_ref", "error_ref", "error_code", "is_final"
    )
    results = results_of(run, list(children.order_by("index")))
    failures = [result for result in results if isinstance(result, Failure)]
    joined = gather(frames.step_of(run, parent), results)
    if isinstance(joined, Failed) and failures:
        is_final = any(failure.is_final for failure in failures)
        return Failure(joined.error, joined.output, failures[0].code, is_final)
    return joined


def _create_children(
    run: Run, parent: StepRun, fan_out: FanOut, ahead: Sequence[Evaluated]
) -> None:
    step, items = frames.step_of(run, parent), fan_out.items
    child, workers = child_step(step), dict(enumerate(fan_out.workers))
    parent_input = frames.input_of(run, parent)
    shares_input = all(is_same_value(item, parent_input) for item in items)
    refs = [parent.input_ref] * len(items) if shares_input else values.store(run, items)
    run.step_count += len(items)
    rows = [
        _child(
            parent,
            child,
            child_label(step, index),
            index,
            status=StepStatus.QUEUED,
            input_ref=ref,
            worker=workers.get(index, ""),
            has_json_item=is_json_element(item),
        )
        for index, (ref, item) in enumerate(zip(refs, items, strict=True))
    ]
    for row, (evaluated, output_ref) in zip(
        rows, step_rows.store_outputs(run, ahead), strict=False
    ):
        step_rows.set_evaluated(run, row, evaluated, output_ref)
    statements.insert_all(rows)


def _child(parent: StepRun, child: Step, label: str, index: int, **fields: Any) -> StepRun:
    return StepRun(
        run_id=parent.run_id,
        parent_id=parent.pk,
        index=index,
        workflow_name=parent.workflow_name,
        step_id=parent.step_id,
        step_type=child.type,
        label=parent.label + label.removeprefix(parent.step_id),
        nesting=parent.nesting + 1,
        call_depth=parent.call_depth,
        fan_out_id=parent.fan_out_id or parent.pk,
        **fields,
    )


def _asks_a_person(run: Run, child: StepRun) -> bool:
    if type_of(child.step_type).action is not CallTool:
        return False
    try:
        return proofs.live_grant(run.binding, frames.call_site_of(run, child)).pauses
    except Refusal:
        return False


def after_child(run: Run, parent: StepRun, child: StepRun) -> Done | Failed | None:
    """Return the parent's result, or None while it has children to wait for."""
    children, state = children_of(parent.step_type), _State(run, parent, child)
    decision = children.after_child(state) if children.after_child else None
    if decision is None:
        if start_next_child(parent):
            return None
        decision = children.after_all(state)
    elif not isinstance(decision, AddChild) and parent.children.filter(status__in=OPEN).exists():
        endings.cancel_steps_inside(run, parent)
    match decision:
        case AddChild():
            add_child(run, parent, decision, previous=child)
            return None
        case StoreInCache():
            caches.store(run, parent, decision.entry, decision.result.output)
            return decision.result
    return decision


@prepared
def _first_queued(parent_id: int) -> QuerySet[StepRun, tuple[int]]:
    queued = StepRun.objects.filter(parent=parent_id, status=StepStatus.QUEUED)
    return queued.order_by("index").values_list("pk")[:1]


@prepared
def _open_before(parent_id: int, index: int) -> QuerySet[StepRun, tuple[int]]:
    earlier = StepRun.objects.filter(parent=parent_id, status__in=OPEN, index__lt=index)
    return earlier.order_by().values_list("pk")[:FAN_OUT_WORKERS]


class _State:
    """Implements `FanOutState`, loading only what the step type asks for."""

    def __init__(self, run: Run, parent: StepRun, child: StepRun) -> None:
        self._run, self._parent, self._child = run, parent, child
        self.child_index = child.index
        self.child_succeeded = child.status == StepStatus.SUCCEEDED
        self.child_is_instant = type_of(child.step_type).is_instant
        self.child_is_reducer = child.is_reducer

    def step(self) -> Step:
        return frames.step_of(self._run, self._parent)

    def action(self) -> Action:
        return frames.action_of(self._run, self._parent)

    def outer_variables(self) -> Variables | None:
        return frames.outer_variables(self._run, self._parent)

    def child_result(self) -> Done | Failed:
        return results_of(self._run, [self._child])[0]

    def successes(self, limit: int) -> list[Done]:
        rows = self._parent.children.filter(status=StepStatus.SUCCEEDED).order_by("index")
        results = results_of(self._run, list(rows[:limit]))
        return [result for result in results if isinstance(result, Done)]

    def joined(self) -> Done | Failed:
        return join_results(self._run, self._parent)

    def has_reducer(self) -> bool:
        return reducer_of(self.step()) is not None
