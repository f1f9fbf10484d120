"""What each kind of step does when one of its children has finished. Under the run's lock.

Each function gives the step's own result, or None while it has more to wait for.
"""

from collections.abc import Callable

from workflows.language import steps
from workflows.language.actions import Cached, Done, Failed, Loop, MapReduce
from workflows.language.children import child_label, reducer_of
from workflows.language.problems import StepError
from workflows.language.steps import loop
from workflows.models import Run, StepRun, values
from workflows.models.runs import StepStatus
from workflows.runs import caches, endings, fan_outs, frames

Ending = Done | Failed | None


def carry_on(run: Run, parent: StepRun, child: StepRun) -> Ending:
    return _BY_TYPE.get(parent.step_type, _join)(run, parent, child)


def _join(run: Run, parent: StepRun, child: StepRun) -> Ending:
    return None if fan_outs.let_next_child_in(parent) else fan_outs.gather(run, parent)


def _race(run: Run, parent: StepRun, child: StepRun) -> Ending:
    # Among children that take no time, the first to finish would be chance. The first listed wins.
    waits_for_all = child.step_type in steps.INSTANT or child.status == StepStatus.FAILED
    if waits_for_all and fan_outs.let_next_child_in(parent):
        return None
    winner = parent.children.filter(status=StepStatus.SUCCEEDED).order_by("index").first()
    if winner is None:
        return fan_outs.gather(run, parent)
    endings.cancel_steps_inside(run, parent)
    return _result_of(run, winner)


def _reduce(run: Run, parent: StepRun, child: StepRun) -> Ending:
    if child.is_reducer:
        return _result_of(run, child)
    joined = _join(run, parent, child)
    if not isinstance(joined, Done):
        return joined
    reducer, action = reducer_of(frames.step_of(run, parent)), frames.action_of(run, parent)
    if not (reducer and isinstance(action, MapReduce)):
        return joined
    (ref,) = values.store(run, [action.prefix + joined.output])
    label, index = f"{parent.step_id}_reduce", len(action.items)
    fan_outs.add_child(run, parent, reducer, label, index, input_ref=ref, is_reducer=True)
    return None


def _repeat(run: Run, parent: StepRun, child: StepRun) -> Ending:
    step, result, finished = frames.step_of(run, parent), _result_of(run, child), child.index + 1
    action = frames.action_of(run, parent)
    if isinstance(result, Failed) or not isinstance(action, Loop):
        return result
    try:
        if not loop.goes_on(step, action, result.output, finished):
            return result
    except StepError as error:
        return Failed(str(error), result.output)
    following, label = steps.child_step(step), child_label(step, finished)
    fan_outs.add_child(run, parent, following, label, finished, input_ref=child.output_ref)
    return None


def _remember(run: Run, parent: StepRun, child: StepRun) -> Ending:
    result, action = _result_of(run, child), frames.action_of(run, parent)
    if isinstance(result, Done) and isinstance(action, Cached):
        caches.store(run, parent, action, result.output)
    return result


def _result_of(run: Run, child: StepRun) -> Done | Failed:
    return fan_outs.results_of(run, [child])[0]


_BY_TYPE: dict[str, Callable[[Run, StepRun, StepRun], Ending]] = {
    "race": _race,
    "map_reduce": _reduce,
    "while": _repeat,
    "cache": _remember,
}
