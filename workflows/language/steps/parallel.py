from workflows.language.actions import FanOut
from workflows.language.limits import FAN_OUT_WORKERS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, whole_number
from workflows.language.steps.fan_out import copies


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    number = whole_number(parameters, "parallel_count", "count", most=FAN_OUT_WORKERS) or 3
    return copies(parameters, input, number, FAN_OUT_WORKERS)
