from workflows.language.actions import FanOut
from workflows.language.limits import FAN_OUT_WORKERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first
from workflows.language.steps.fan_out import copies


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = count(first(parameters, "parallel_count", "count"), default=3, most=FAN_OUT_WORKERS)
    return copies(parameters, input, number, FAN_OUT_WORKERS)
