from workflows.language.actions import FanOut
from workflows.language.limits import RACERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first
from workflows.language.steps.fan_out import copies


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = count(first(parameters, "count", "race_count"), default=2, most=RACERS)
    return copies(parameters, input, number, RACERS)
