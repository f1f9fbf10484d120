from workflows.language.actions import MapReduce
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.steps.fan_out import concurrency, items_of


def start(step: Step, parameters: Parameters, input: str) -> MapReduce:
    prefix = first(parameters, "reduce_prompt_prefix", "reduce_prefix")
    return MapReduce(
        items_of(step, parameters, input),
        concurrency(parameters),
        prefix=f"{prefix}\n\n" if prefix else "",
    )
