from workflows.language import limits
from workflows.language.actions import Done
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.problems import StepError
from workflows.language.text import is_name


def start(step: Step, parameters: Parameters, input: str) -> Done:
    target, value = first(parameters, "target"), parameters.get("value", "")
    if target and not is_name(target):
        raise StepError(f"target must be at most {limits.NAME_CHARS} printable characters")
    means_the_input = first(step.parameters, "value") == "$input"
    return Done(input if means_the_input else value, assigns=target)
