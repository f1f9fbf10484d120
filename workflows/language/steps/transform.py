from workflows.language.actions import Done
from workflows.language.model import Step
from workflows.language.parameters import Parameters
from workflows.language.transforms import operation_for


def start(step: Step, parameters: Parameters, input: str) -> Done:
    return Done(operation_for(parameters)(input, parameters))
