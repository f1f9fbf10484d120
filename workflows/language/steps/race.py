from workflows.language.actions import FanOut
from workflows.language.limits import RACERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, whole_number
from workflows.language.steps.fan_out import copies


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = whole_number(parameters, "count", "race_count", most=RACERS) or 2
    return copies(parameters, input, number, RACERS)
