"""Carries out what a fan-out's step type decides when a child finishes, under the run's lock."""

from workflows.language.actions import Action, AddChild, Done, Failed, StoreInCache
from workflows.language.children import children_of, reducer_of
from workflows.language.model import Step
from workflows.language.steps import type_of
from workflows.models import Run, StepRun
from workflows.models.runs import OPEN, StepStatus
from workflows.runs import caches, endings, fan_outs, frames


def after_child(run: Run, parent: StepRun, child: StepRun) -> Done | Failed | None:
    """Return the parent's result, or None while it has children to wait for."""
    children, state = children_of(parent.step_type), _State(run, parent, child)
    if (decision := children.after_child(state)) is None:
        if fan_outs.let_next_child_in(parent):
            return None
        decision = children.after_all(state)
    elif not isinstance(decision, AddChild) and parent.children.filter(status__in=OPEN).exists():
        endings.cancel_steps_inside(run, parent)
    match decision:
        case AddChild():
            fan_outs.add_child(run, parent, decision, previous=child)
            return None
        case StoreInCache():
            caches.store(run, parent, decision.entry, decision.result.output)
            return decision.result
    return decision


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

    def child_result(self) -> Done | Failed:
        return fan_outs.results_of(self._run, [self._child])[0]

    def successes(self, limit: int) -> list[Done]:
        rows = self._parent.children.filter(status=StepStatus.SUCCEEDED).order_by("index")
        results = fan_outs.results_of(self._run, list(rows[:limit]))
        return [result for result in results if isinstance(result, Done)]

    def joined(self) -> Done | Failed:
        return fan_outs.join_results(self._run, self._parent)

    def has_reducer(self) -> bool:
        return reducer_of(self.step()) is not None
