"""The `assign` step outputs a value, and stores it in a variable."""

from workflows.language.actions import Done
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, name_in
from workflows.language.step_type import StepType, dry_run


def start(step: Step, parameters: Parameters, input: str) -> Done:
    means_the_input = first(step.parameters, "value") == "$input"
    value = input if means_the_input else parameters.get("value", "")
    return Done(value, assigns=name_in(parameters, "target"))


TYPE = StepType(
    "assign",
    parameters=("target", "value"),
    start=start,
    action=Done,
    checks=(dry_run(start),),
)
