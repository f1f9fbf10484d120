"""Maps a step's row to its definition in the workflow, and to the variables that it can see."""

from functools import cached_property, partial

from django.db.models import Q, QuerySet

from foundation.prepared import prepared
from workflows.definitions import definition_of
from workflows.language import json_text, model, starting
from workflows.language.actions import Action, CallTool
from workflows.language.call_sites import call_site_id
from workflows.language.children import child_step, children_of, reducer_of
from workflows.language.items import as_json
from workflows.language.step_type import Child
from workflows.language.steps import tool_of, type_of
from workflows.language.variables import (
    NOT_SENT,
    TRIGGER_EVENT,
    TRIGGER_NAMES,
    StepResult,
    Variables,
    child_variables,
    variables_for,
)
from workflows.models import Delivery, Run, StepRun, values
from workflows.models.runs import RunMode, StepStatus
from workflows.runs import states


def workflow_of(run: Run, row: StepRun) -> model.Workflow:
    return definition_of(run.binding.revision).by_name[row.workflow_name]


def step_of(run: Run, row: StepRun) -> model.Step:
    if row.is_page:
        return step_of(run, parent_of(row))
    step = workflow_of(run, row).step(row.step_id)
    if not row.nesting:
        return step
    outer = step if row.nesting == 1 else step_of(run, parent_of(row))
    return (row.is_reducer and reducer_of(outer)) or child_step(outer)


def parent_of(row: StepRun) -> StepRun:
    (parent,) = _with_id(row.parent_id)
    return parent


def mark_as_written(row: StepRun) -> None:
    """Mark a step and its ancestors as having written. The caller saves the row."""
    row.wrote, step = True, row
    while step.parent_id and not (step := parent_of(step)).wrote:
        StepRun.objects.filter(pk=step.pk).update(wrote=True)


def input_of(run: Run, row: StepRun) -> str:
    return _value(run, row.input_ref)


def action_of(run: Run, row: StepRun) -> Action:
    """Return the step's action, which stays the same for as long as the step is open."""
    step, step_input = step_of(run, row), input_of(run, row)
    if row.is_page:
        return CallTool(tool_of(step), step_input)
    return starting.start(step, step_input, _variables_of(run, row, step, step_input))


def call_site_of(run: Run, row: StepRun) -> str:
    workflow = workflow_of(run, row)
    # A page is nested in the step that it belongs to, and shares that step's call site.
    is_child = row.nesting > row.is_page
    return call_site_id(workflow, workflow.step(row.step_id), is_child)


def sequence_of(row: StepRun) -> QuerySet[StepRun]:
    """Return the steps of the same invocation of the same workflow."""
    return StepRun.objects.filter(run=row.run_id, parent=row.parent_id, round=row.round)


def outer_variables(run: Run, row: StepRun) -> Variables | None:
    """Return what a fan-out's children see besides their own names. `row` is it, or one of them."""
    workflow = workflow_of(run, row)
    if workflow.version == model.FIRST_VERSION:
        return None
    # A child's own `input` hides this one.
    return variables_for(workflow, "", SavedHistory(run, row))


def variables_of_child(
    step: model.Step, child: Child, item: str, is_json: bool | None, outer: Variables | None
) -> Variables:
    children = children_of(step.parent_type)
    as_item = partial(_item_as_json, item, is_json) if children.has_items and outer else None
    return child_variables(item, children.variables(child), outer=outer, item=as_item)


def is_withheld(run: Run, output: str) -> bool:
    return run.mode == RunMode.REHEARSAL and output == NOT_SENT


def _value(run: Run, ref: str) -> str:
    # Not `or ""`: one blank item, joined, is blank text.
    return "" if (value := values.load(run, ref)) is None else value


def _variables_of(run: Run, row: StepRun, step: model.Step, step_input: str) -> Variables:
    if not step.is_child:
        return variables_for(workflow_of(run, row), step_input, SavedHistory(run, row))
    child = Child(row.index, row.worker or step.role, lambda: action_of(run, parent_of(row)))
    return variables_of_child(step, child, step_input, row.has_json_item, outer_variables(run, row))


def _item_as_json(item: str, is_json: bool | None) -> str:
    if is_json is None:
        return as_json(item)
    return item if is_json else json_text.quote(item)


def _from_delivery(run: Run, name: str) -> str | None:
    if (delivery := Delivery.objects.filter(run=run.origin_id or run.pk).first()) is None:
        return None
    return (delivery.event if name == TRIGGER_EVENT else delivery.external_id) or None


class SavedHistory:
    """Loads earlier steps' results on demand, so a step's cost does not grow with the run."""

    def __init__(self, run: Run, row: StepRun) -> None:
        self._run, self._row = run, row

    @cached_property
    def _finished(self) -> QuerySet[StepRun]:
        row = self._row
        while row.nesting:
            row = parent_of(row)
        return sequence_of(row).filter(status__in=(StepStatus.SUCCEEDED, StepStatus.FAILED))

    def step(self, step_id: str) -> StepResult | None:
        return self._latest(Q(step_id=step_id))

    def named(self, name: str) -> str | None:
        result = self._latest(Q(step_id=name) | Q(assigns=name)) if name else None
        return result.output if result else None

    def results(self, step_id: str) -> list[str] | None:
        row = self._finished.filter(step_id=step_id).last()
        if not (row and (children := type_of(row.step_type).children) and children.has_results):
            return None
        succeeded = row.children.filter(status=StepStatus.SUCCEEDED, is_reducer=False)
        refs = list(succeeded.order_by("index").values_list("output_ref", flat=True))
        texts = values.load_all(self._run, refs)
        return [texts[ref] for ref in refs]

    def given(self, name: str) -> str | None:
        return (_from_delivery if name in TRIGGER_NAMES else states.given)(self._run, name)

    def _latest(self, wanted: Q) -> StepResult | None:
        row = self._finished.filter(wanted).last()
        if row is None:
            return None
        output = _value(self._run, row.output_ref)
        has_succeeded = row.status == StepStatus.SUCCEEDED
        withheld = is_withheld(self._run, output)
        return StepResult(output, has_succeeded, row.error, row.branch_key, withheld)


@prepared
def _with_id(step_id: int) -> QuerySet[StepRun]:
    return StepRun.objects.filter(pk=step_id)
