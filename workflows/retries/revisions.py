"""Decides whether a failed run can go on under another revision of its workflow.

The steps at which it failed may be mended. The rest of what it did must be what the new revision
would have done.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from connected_services.models import Call
from foundation.refusals import Link, Refusal
from workflows.definitions import definition_of
from workflows.language.actions import AskModel
from workflows.language.children import child_step, reducer_of, with_inner_steps
from workflows.language.model import CHILD_PREFIX, Retry, Step, Workflow
from workflows.language.problems import quoted
from workflows.language.steps import type_of
from workflows.models import Binding, Run, StepRun
from workflows.models.runs import StepStatus
from workflows.retries import refusals
from workflows.retries.tree import Tree, calls_a_tool

# A loop's own parameters that leave its finished items as they are.
_MENDABLE = ("max_concurrent_workers", "condition", "max_iterations")


class Comparison:
    def __init__(
        self, run: Run, tree: Tree, binding: Binding, calls: dict[int, list[Call]]
    ) -> None:
        """`calls` are the writes of the unfinished steps, which must be settled."""
        self._run, self._tree = run, tree
        self._written = {pk for pk, made in calls.items() if any(c.has_written for c in made)}
        # Such a write may still arrive, and only its own step has its key.
        self._unclear = {pk for pk, made in calls.items() if any(c.unclear_at for c in made)}
        self._old, self._new = definition_of(run.binding.revision), definition_of(binding.revision)
        # The unfinished steps that start afresh, without the steps inside them, and as what.
        self.restarts: dict[int, Step] = {}

    def workflow_of(self, row: StepRun) -> Workflow:
        """Return the row's workflow in the new revision, where the root may have another name."""
        if row.workflow_name == self._old.root.name:
            return self._new.root
        if (workflow := self._new.by_name.get(row.workflow_name)) is None:
            raise self._differs(row, "is gone, with its workflow")
        return workflow

    def check(self) -> None:
        """Refuse, naming a step that differs, or else fill in `restarts`."""
        dropped: set[int] = set()
        before = {b.pk: a for steps in self._tree.sequences() for a, b in pairwise(steps)}
        for row in self._tree.unfinished.values():
            if row.pk not in dropped and (step := self._restart(row, before.get(row.pk))):
                self.restarts[row.pk] = step
                dropped.update(inner.pk for inner in self._tree.inside(row))
        # A step that failed for one item may be mended, although it has finished for others.
        mended = {(row.workflow_name, row.step_id) for row in self._tree.unfinished.values()}
        mended_workflows = {name for name, _ in mended}
        for row in self._tree.rows.values():
            is_mendable = (row.workflow_name, row.step_id) in mended
            if not is_mendable or (row.pk in self._written and not row.nesting):
                self._require_unchanged(row)
        for steps in self._tree.sequences():
            is_open = steps[-1].pk in self._tree.unfinished
            # In a loop's finished items, a workflow that is being mended ran as it was.
            if steps[0].pk not in dropped and (
                is_open or steps[0].workflow_name not in mended_workflows
            ):
                self._require_same_path(steps, is_open=is_open)

    def _restart(self, row: StepRun, before: StepRun | None) -> Step | None:
        """Return the step as which the row starts afresh, or None if it goes on where it was."""
        step = self._step_of(row, self.workflow_of(row))
        if not row.nesting and not self._has_done_something(row):
            step = self._in_place_of(row, before)
        if step is None:
            raise self._differs(row, "is gone, and no other step takes its place")
        if row.pk in self._written:
            return None
        # A list is read again from its first page, since its cursors may have expired.
        if calls_a_tool(row):
            return step
        old = self._step_of(row, self._old.by_name[row.workflow_name])
        if old and _frame(old) == _frame(step):
            return None
        if self._has_done_something(row):
            raise self._differs(row, "is partly done, and has changed what it goes through")
        return step

    def _in_place_of(self, row: StepRun, before: StepRun | None) -> Step | None:
        """Return what now comes where the row came, such as a step that was put in front of it."""
        new = self.workflow_of(row)
        if before is None:
            return new.first
        last = new.steps_by_id.get(before.step_id)
        if last is None or _may_have_chosen(last, before) or not self._fell_through(before, row):
            return new.steps_by_id.get(row.step_id)
        step = new.steps_by_id.get(new.default_next(last))
        if step and step.id != row.step_id:
            for earlier in self._tree.children(self._tree.rows.get(row.parent_id or 0)):
                if earlier.step_id == step.id:
                    raise self._differs(earlier, "has been moved, and would run a second time")
        return step

    def _fell_through(self, row: StepRun, following: StepRun | None) -> bool:
        """Whether the run went from the row to the step that follows it by default."""
        old = self._old.by_name[row.workflow_name]
        step = old.steps_by_id.get(row.step_id)
        return bool(step and old.default_next(step) == (following.step_id if following else ""))

    def _has_done_something(self, row: StepRun) -> bool:
        return any(
            each.pk in self._written
            or each.pk in self._unclear
            or each.pk not in self._tree.unfinished
            for each in (row, *([] if calls_a_tool(row) else self._tree.inside(row)))
        )

    def _require_unchanged(self, row: StepRun) -> None:
        old, new = self._old.by_name[row.workflow_name], self.workflow_of(row)
        # A step that the old revision lacks was mended away before an earlier retry.
        if old is new or row.step_id not in old.steps_by_id:
            return
        if row.step_id not in new.steps_by_id:
            raise self._differs(row, "has finished, and is gone")
        was, now = old.step(row.step_id), new.step(row.step_id)
        if _meaning(was) != _meaning(now):
            raise self._differs(row, "has finished, and is changed")
        if list(_roles(old, was, row)) != list(_roles(new, now, row)):
            raise self._differs(row, "has finished, and its role is changed")

    def _require_same_path(self, steps: list[StepRun], *, is_open: bool) -> None:
        old, new = self._old.by_name[steps[0].workflow_name], self.workflow_of(steps[0])
        if steps[0].step_id == old.first.id and self._id_now(steps[0]) != new.first.id:
            raise self._differs(steps[0], f"no longer comes first: {quoted(new.first.id)} does")
        for row, following in zip(steps, [*steps[1:], *([] if is_open else [None])], strict=False):
            if not self._fell_through(row, following):
                continue
            if row.step_id not in new.steps_by_id:
                raise self._differs(row, "has finished, and is gone")
            if (now := new.default_next(new.step(row.step_id))) != self._id_now(following):
                instead = quoted(now) if now else "nothing"
                raise self._differs(row, f"has finished, and is now followed by {instead}")

    def _id_now(self, row: StepRun | None) -> str:
        if row is None:
            return ""
        return self.restarts[row.pk].id if row.pk in self.restarts else row.step_id

    def _step_of(self, row: StepRun, workflow: Workflow) -> Step | None:
        if not row.nesting:
            return workflow.steps_by_id.get(row.step_id)
        outer = self._step_of(self._tree.rows[row.parent_id or 0], workflow)
        return outer and ((row.is_reducer and reducer_of(outer)) or child_step(outer))

    def _differs(self, row: StepRun, how: str) -> Refusal:
        name = quoted(row.step_id)
        if row.workflow_name != self._old.root.name:
            name += f" of {quoted(row.workflow_name)}"
        restore = "Bind a version in which that step is as it was, then retry."
        return Refusal(
            "WORKFLOW_STEP_CHANGED",
            f"The run cannot go on under the version that is bound now. Step {name} {how}.",
            f"{restore} Or start a new run.",
            status=409,
            stepId=row.step_id,
            workflowName=row.workflow_name,
        ).on_pages(
            next_action=f"{restore} {refusals.RUN_AGAIN}",
            link=Link("Open it in Studio", self._run.workflow.studio_url),
        )


def _may_have_chosen(step: Step, row: StepRun) -> bool:
    """Whether the finished step may have named the next one, and not just led on to it."""
    has_fallen_back = row.status == StepStatus.FAILED and step.on_error.strategy == "fallback"
    return bool(has_fallen_back or row.branch_key or type_of(step.type).jump_target(step))


def _meaning(step: Step) -> Step:
    """Return the step without what makes no difference once it has finished."""
    return replace(
        step,
        line=0,
        column=0,
        display_name="",
        retry=Retry(),
        timeout_ms=None,
        children=tuple(map(_meaning, step.children)),
    )


def _frame(step: Step) -> tuple[Any, ...]:
    """Return what decides which steps run inside this one, as opposed to what each of them does."""
    own = {
        name: value
        for name, value in step.parameters.items()
        if name not in _MENDABLE and not name.lower().startswith(CHILD_PREFIX)
    }
    return step.id, step.type, own


def _roles(workflow: Workflow, step: Step, row: StepRun) -> Iterator[Any]:
    for each in with_inner_steps(step):
        if type_of(each.type).action is AskModel:
            role = workflow.role(row.worker or each.role)
            yield role and role.settings
