"""Fields and parameters that are accepted, and that nothing reads."""

from collections.abc import Iterator

from workflows.language.model import BRANCH_PREFIX, Step, Workflow
from workflows.language.places import Finding, Place
from workflows.language.primitives import CHILD_PREFIX, FAN_OUTS
from workflows.language.problems import did_you_mean, quoted

_SIDE_BY_SIDE = "max_concurrent_workers"
_ITEMS = f"{_SIDE_BY_SIDE} delimiter separator items"
_CHILD = "sub_step_type sub_target_role sub_role"
_QUESTION = "prompt message timeout timeout_seconds timeout_ms"
_READ_BY_TYPE = {
    "assign": "target value",
    "cache": "cache_key ttl_seconds child_step_type child_target_role sub_target_role",
    "checkpoint": "name",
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
    "switch": "on match",
    "tool_call": "tool arguments args",
    "transform": """op operation template n count separator delimiter path json_path sort_by order
        field fields key group_key group_by value value_field aggregate agg precision scale
        source_id source_url""",
    "wait_signal": f"{_QUESTION} signal_name signal on_timeout on_reject",
    "while": "step condition max_iterations sub_target_role sub_role",
    "workflow_call": "workflow",
}


_UNUSED_STEP_FIELDS = """allowed_tools tool_sets value_lifecycle presentation interaction_spec
    interaction_template_spec delivery_target_id"""
_READ_IN_A_ROLE = ("id", "name", "system_prompt", "model", "temperature", "max_tokens")


def unused_in_workflow(workflow: Workflow) -> Iterator[Finding]:
    for name in ("configuration", "on_failure.max_attempts"):
        if name in workflow.places:
            yield _unused(workflow.places[name], f"{name} has no effect.")
    for role in workflow.roles:
        for name, place in role.places.items():
            if name not in _READ_IN_A_ROLE:
                message = f"{name} of role {quoted(role.id)} has no effect."
                yield _unused(place, message, "A role only prompts a model, which gets no tools.")


def unused_in_step(step: Step) -> Iterator[Finding]:
    if step.children:
        message = f"The children of step {quoted(step.id)} never run."
        yield _unused(step.place("children"), message, "Move them into the main list of steps.")
    for name in _UNUSED_STEP_FIELDS.split():
        if name in step.places:
            yield _unused(step.place(name), f"{name} has no effect.")
    known = _READ_BY_TYPE.get(step.type, "").split()
    for name in step.parameters if known else ():
        place = step.place(f"parameters.{name}")
        if name.lower().startswith(CHILD_PREFIX) and step.type in FAN_OUTS:
            if step.type == "map_reduce":
                yield _unused(
                    place, "The children of a map_reduce get no parameters.", "Use foreach."
                )
        elif name not in known and name[len(BRANCH_PREFIX) :] not in step.parameter_branches:
            message = f"A {step.type} step does not read {quoted(name)}."
            yield _unused(place, message, did_you_mean(name, known))


def _unused(place: Place, message: str, fix: str = "") -> Finding:
    return Finding(place, message, fix or "Remove it.", is_fault=False)
