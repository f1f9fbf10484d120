"""The `while` step. Its first round always runs, and each output is the next round's input."""

from workflows.language.actions import Loop
from workflows.language.expression_functions import is_true
from workflows.language.expressions import Expander
from workflows.language.limits import LOOP_ROUNDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first
from workflows.language.primitives import is_static
from workflows.language.variables import Variables, child_variables


def start(step: Step, parameters: Parameters, input: str) -> Loop:
    rounds = count(first(parameters, "max_iterations"), default=10, most=LOOP_ROUNDS)
    return Loop([input], 1, most_rounds=rounds)


def variables(loop: Loop, value: str, finished: int) -> Variables:
    return child_variables(value, iteration=str(finished), max_iterations=str(loop.most_rounds))


def goes_on(step: Step, loop: Loop, output: str, finished: int) -> bool:
    """Raises StepError if the condition is over a limit."""
    expander = Expander(variables(loop, output, finished))
    return finished < loop.most_rounds and is_true(expander.expand(condition_of(step)))


def condition_of(step: Step) -> str:
    written = first(step.parameters, "condition") or "true"
    return f"${{{written}}}" if is_static(written) else written
