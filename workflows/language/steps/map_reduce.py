"""The `map_reduce` step runs one child for each item, then a reducer on their joined outputs."""

from dataclasses import dataclass
from functools import partial

from workflows.language.actions import AddChild, Decision, Done, FanOut
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first
from workflows.language.step_type import Children, FanOutState, Reducer, Repetition, StepType
from workflows.language.steps.fan_out import ITEM_PARAMETERS, check_items, concurrency, items_of


@dataclass(frozen=True, kw_only=True)
class MapReduce(FanOut):
    # What comes before the joined results in the reducer's input.
    prefix: str


def start(step: Step, parameters: Parameters, input: str) -> MapReduce:
    prefix = first(parameters, "reduce_prompt_prefix", "reduce_prefix")
    return MapReduce(
        items_of(step, parameters, input),
        concurrency(parameters),
        prefix=f"{prefix}\n\n" if prefix else "",
    )


def _reduce(state: FanOutState) -> Decision:
    joined, action = state.joined(), state.action()
    if isinstance(joined, Done) and isinstance(action, MapReduce) and state.has_reducer():
        return AddChild(len(action.items), action.prefix + joined.output, is_reducer=True)
    return joined


TYPE = StepType(
    "map_reduce",
    aliases=("mapreduce", "map_reduce_llm"),
    parameters=(
        *ITEM_PARAMETERS,
        *("map_step_type", "map_type", "map_target_role", "map_role"),
        *("reduce_step_type", "reduce_type", "reduce_target_role", "reduce_role"),
        *("reduce_prompt_prefix", "reduce_prefix"),
    ),
    start=start,
    action=MapReduce,
    children=Children(
        label="map",
        repetition=Repetition.EACH_ITEM,
        type_parameters=("map_step_type", "map_type"),
        role_parameters=("map_target_role", "map_role"),
        get_parameters=False,
        reducer=Reducer(("reduce_step_type", "reduce_type"), ("reduce_target_role", "reduce_role")),
        after_child=lambda state: state.child_result() if state.child_is_reducer else None,
        after_all=_reduce,
    ),
    checks=(partial(check_items, start),),
)
