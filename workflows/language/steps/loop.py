"""The `while` step. Its first round always runs, and each output is the next round's input."""

from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language.actions import Action, AddChild, Decision, Failed, FanOut
from workflows.language.expression_functions import as_condition
from workflows.language.expressions import Expander
from workflows.language.limits import LOOP_ROUNDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, integer, whole_number
from workflows.language.places import Finding
from workflows.language.problems import StepError, quoted
from workflows.language.step_type import Children, FanOutState, Repetition, StepType, dry_run
from workflows.language.text import is_static
from workflows.language.variables import child_variables

DEFAULT_ROUNDS = 10


@dataclass(frozen=True, kw_only=True)
class Loop(FanOut):
    max_rounds: int
    # Whether the author wrote max_iterations, so that reaching it is not a failure.
    has_explicit_limit: bool


def start(step: Step, parameters: Parameters, input: str) -> Loop:
    rounds = whole_number(parameters, "max_iterations", most=LOOP_ROUNDS)
    return Loop([input], 1, max_rounds=rounds or DEFAULT_ROUNDS, has_explicit_limit=bool(rounds))


def _round_variables(loop: Action, finished: int) -> dict[str, str]:
    if not isinstance(loop, Loop):
        return {}
    return {"iteration": str(finished), "max_iterations": str(loop.max_rounds)}


def _after_round(state: FanOutState) -> Decision:
    result, loop, finished = state.child_result(), state.action(), state.child_index + 1
    if isinstance(result, Failed) or not isinstance(loop, Loop):
        return result
    try:
        repeats = _should_repeat(state, loop, result.output, finished)
    except StepError as error:
        return Failed(str(error), result.output)
    return AddChild(finished) if repeats else result


def _should_repeat(state: FanOutState, loop: Loop, output: str, finished: int) -> bool:
    """Raises StepError if the condition is not a boolean, or is true past the default limit."""
    if finished >= loop.max_rounds and loop.has_explicit_limit:
        return False
    variables = child_variables(
        output, _round_variables(loop, finished), outer=state.outer_variables()
    )
    is_true = as_condition(Expander(variables).expand(_condition(state.step())))
    if is_true and finished >= loop.max_rounds:
        raise StepError(
            f"the condition is still true after {finished} rounds; write max_iterations to allow "
            "more, or to stop there"
        )
    return is_true


def _condition(step: Step) -> str:
    written = first(step.parameters, "condition") or "true"
    return f"${{{written}}}" if is_static(written) else written


def _validate(step: Step) -> Iterator[Finding]:
    rounds = step.parameters.get("max_iterations")
    if rounds is not None:
        if is_static(rounds) and (integer(rounds) or 0) < 1:
            place = step.place("parameters.max_iterations")
            yield Finding(place, "max_iterations must be a positive whole number.")
    elif not first(step.parameters, "condition"):
        message = f"The while step {quoted(step.id)} has no end."
        yield Finding(step.place(), message, "Add condition or max_iterations under parameters:.")


TYPE = StepType(
    "while",
    aliases=("loop",),
    parameters=("step", "condition", "max_iterations", "sub_target_role", "sub_role"),
    deferred_parameters=("condition",),
    start=start,
    action=Loop,
    children=Children(
        label="iter",
        repetition=Repetition.LOOP,
        type_parameters=("step",),
        variable_names=("iteration", "max_iterations"),
        variables=lambda child: _round_variables(child.parent_action(), child.index),
        expressions=lambda step: {"condition": _condition(step)},
        after_child=_after_round,
    ),
    validate=_validate,
    checks=(dry_run(start),),
)
