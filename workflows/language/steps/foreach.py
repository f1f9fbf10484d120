"""The `foreach` step runs one child for each item of a list, and joins their outputs."""

from functools import partial

from workflows.language.actions import FanOut
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.step_type import Children, Repetition, StepType
from workflows.language.steps.fan_out import (
    CHILD_PARAMETERS,
    ITEM_PARAMETERS,
    check_items,
    concurrency,
    items_of,
)


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    if first(parameters, "items_source", "source").lower() == "input_file_refs":
        return FanOut([], concurrency(parameters), over_files=True)
    return FanOut(items_of(step, parameters, input), concurrency(parameters))


TYPE = StepType(
    "foreach",
    aliases=("for_each", "foreach_llm"),
    alias_parameters={"foreach_llm": {"sub_step_type": "llm_call"}},
    parameters=(*ITEM_PARAMETERS, *CHILD_PARAMETERS, "step", "items_source", "source"),
    start=start,
    action=FanOut,
    children=Children(
        label="item",
        repetition=Repetition.EACH_ITEM,
        type_parameters=("sub_step_type", "step"),
        default_type="parallel",
        has_items=True,
        may_own_files=True,
    ),
    checks=(partial(check_items, start),),
)
