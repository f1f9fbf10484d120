from workflows.language.actions import FanOut
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.steps.fan_out import concurrency, items_of


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    if first(parameters, "items_source", "source").lower() == "input_file_refs":
        return FanOut([], concurrency(parameters), over_files=True)
    return FanOut(items_of(step, parameters, input), concurrency(parameters))
