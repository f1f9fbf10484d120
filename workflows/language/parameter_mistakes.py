"""Parameters that no step reads, and whose names are close to one that this step does."""

from collections.abc import Iterator

from workflows.language.model import Step
from workflows.language.places import Place
from workflows.language.primitives import CHILD_PREFIX
from workflows.language.problems import did_you_mean, quoted

_SIDE_BY_SIDE = "max_concurrent_workers min_concurrent_workers"
_ITEMS = f"{_SIDE_BY_SIDE} delimiter separator items"
_CHILD = "sub_step_type sub_target_role sub_role"
_QUESTION = "prompt message timeout timeout_seconds timeout_ms"
_READ_BY_TYPE = {
    "assign": "target value",
    "cache": "cache_key ttl_seconds child_step_type child_target_role sub_target_role",
    "conditional": "condition",
    "delay": "duration_ms duration delay_ms",
    "emit": "event_type payload",
    "foreach": f"{_ITEMS} {_CHILD} step items_source source",
    "guard": "check pattern max max_length keyword on_fail branch_target",
    "human_approval": f"{_QUESTION} on_reject on_timeout timeout_default_decision",
    "human_input": f"{_QUESTION} variable on_timeout on_reject",
    "llm_call": "prompt_prefix prompt",
    "map_reduce": f"""{_ITEMS} map_step_type map_type map_target_role map_role reduce_step_type
        reduce_type reduce_target_role reduce_role reduce_prompt_prefix reduce_prefix""",
    "parallel": f"{_SIDE_BY_SIDE} {_CHILD} parallel_count count workers vote_step_type",
    "race": f"{_SIDE_BY_SIDE} {_CHILD} count race_count workers",
    "tool_call": "tool arguments args",
    "transform": """op operation template n count separator delimiter path json_path sort_by order
        field fields key group_key group_by value value_field aggregate agg precision scale
        source_id source_url""",
    "wait_signal": f"{_QUESTION} signal_name signal",
    "while": "step condition max_iterations sub_target_role sub_role",
    "workflow_call": "workflow lifecycle",
}


def parameter_mistakes(step: Step) -> Iterator[tuple[Place, str, str]]:
    known = _READ_BY_TYPE.get(step.type, "").split()
    for name in step.parameters:
        place = step.place(f"parameters.{name}")
        if name.lower().startswith(CHILD_PREFIX):
            if step.type == "map_reduce":
                yield place, "The children of a map_reduce get no parameters.", "Use foreach."
        elif name not in known and (fix := did_you_mean(name, known)):
            yield place, f"A {step.type} step does not read {quoted(name)}.", fix
