"""The `while` step. Its first round always runs, and each output is the next round's input."""

from workflows.language.actions import Loop
from workflows.language.expression_functions import as_condition
from workflows.language.expressions import Expander
from workflows.language.limits import LOOP_ROUNDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, whole_number
from workflows.language.primitives import is_static
from workflows.language.problems import StepError
from workflows.language.variables import Variables, child_variables

DEFAULT_ROUNDS = 10


def start(step: Step, parameters: Parameters, input: str) -> Loop:
    rounds = whole_number(parameters, "max_iterations", most=LOOP_ROUNDS)
    return Loop([input], 1, most_rounds=rounds or DEFAULT_ROUNDS, may_stop_short=bool(rounds))


def variables(loop: Loop, value: str, finished: int) -> Variables:
    return child_variables(value, iteration=str(finished), max_iterations=str(loop.most_rounds))


def goes_on(step: Step, loop: Loop, output: str, finished: int) -> bool:
    """Raises StepError if the condition is no condition, or outlasts the default rounds."""
    if finished >= loop.most_rounds and loop.may_stop_short:
        return False
    holds = as_condition(Expander(variables(loop, output, finished)).expand(condition_of(step)))
    if holds and finished >= loop.most_rounds:
        raise StepError(
            f"the condition still holds after {finished} rounds; write max_iterations to allow "
            "more, or to stop there"
        )
    return holds


def condition_of(step: Step) -> str:
    written = first(step.parameters, "condition") or "true"
    return f"${{{written}}}" if is_static(written) else written
