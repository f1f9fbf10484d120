from workflows.language.actions import Done
from workflows.language.model import Step
from workflows.language.parameters import Parameters

_BRANCH_OF_CONDITION = {"true": "true", "1": "true", "false": "false", "0": "false"}


def start(step: Step, parameters: Parameters, input: str) -> Done:
    condition = parameters.get("condition", "default").casefold()
    if branch := _BRANCH_OF_CONDITION.get(condition.strip()):
        return Done(input, branch_key=branch)
    return Done(input, branch_key="true" if condition in input.casefold() else "false")
