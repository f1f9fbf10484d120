"""The `while` step. Its first round always runs, and each output is the next round's input."""

from workflows.language.actions import FanOut
from workflows.language.expression_functions import is_true
from workflows.language.expressions import Expander
from workflows.language.limits import LOOP_ROUNDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first
from workflows.language.primitives import is_static
from workflows.language.variables import Variables, child_variables


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    return FanOut([input], 1)


def variables(step: Step, value: str, finished: int) -> Variables:
    return child_variables(value, iteration=str(finished), max_iterations=str(_most_rounds(step)))


def goes_on(step: Step, output: str, finished: int) -> bool:
    """Raises StepError if the condition is over a limit."""
    expander = Expander(variables(step, output, finished))
    return finished < _most_rounds(step) and is_true(expander.expand(condition_of(step)))


def condition_of(step: Step) -> str:
    written = first(step.parameters, "condition") or "true"
    return f"${{{written}}}" if is_static(written) else written


def _most_rounds(step: Step) -> int:
    return count(first(step.parameters, "max_iterations"), default=10, most=LOOP_ROUNDS)
