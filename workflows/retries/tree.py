"""An ended run's steps as a tree, and which of them a continuation has to do."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.language.actions import CallTool
from workflows.language.steps import type_of
from workflows.models import Run, StepRun
from workflows.models.runs import StepStatus


class Tree:
    def __init__(self, run: Run) -> None:
        self.rows = {row.pk: row for row in run.steps.all()}
        self._children: dict[int | None, list[StepRun]] = defaultdict(list)
        for row in self.rows.values():
            self._children[row.parent_id].append(row)
        # Parents come first. A failure that `on_error` dealt with is finished.
        self.unfinished = {row.pk: row for row in self._unfinished_inside(None)}

    def children(self, row: StepRun | None) -> list[StepRun]:
        return self._children[row.pk if row else None]

    def inside(self, row: StepRun) -> Iterator[StepRun]:
        for child in self.children(row):
            yield child
            yield from self.inside(child)

    def above(self, row: StepRun) -> Iterator[StepRun]:
        while row.parent_id:
            yield (row := self.rows[row.parent_id])

    def sequences(self) -> list[list[StepRun]]:
        """Return the steps of each invocation of a workflow, in the order in which they ran."""
        found = defaultdict(list)
        for row in self.rows.values():
            if not row.nesting:
                found[row.parent_id, row.round].append(row)
        return list(found.values())

    def _unfinished_inside(self, parent: StepRun | None) -> Iterator[StepRun]:
        children = self.children(parent)
        if children and children[0].nesting:
            children = [child for child in children if child.status != StepStatus.SUCCEEDED]
        else:
            children = children[-1:]
        for child in children:
            yield child
            yield from self._unfinished_inside(child)


def calls_a_tool(row: StepRun) -> bool:
    return type_of(row.step_type).action is CallTool
