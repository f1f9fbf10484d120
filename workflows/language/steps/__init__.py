"""The registry of step types. To add one, write its file here and list it in `STEP_TYPES`."""

from workflows.language.actions import Action, CallTool, CallWorkflow
from workflows.language.model import Step
from workflows.language.step_type import StepType
from workflows.language.steps import (
    assign,
    cache,
    checkpoint,
    conditional,
    delay,
    emit,
    foreach,
    guard,
    human_approval,
    human_input,
    llm_call,
    loop,
    map_reduce,
    parallel,
    race,
    switch,
    tool_call,
    transform,
    wait_signal,
    workflow_call,
)
from workflows.language.text import is_static

STEP_TYPES = {
    step_type.name: step_type
    for step_type in (
        assign.TYPE,
        cache.TYPE,
        checkpoint.TYPE,
        conditional.TYPE,
        delay.TYPE,
        emit.TYPE,
        foreach.TYPE,
        guard.TYPE,
        human_approval.TYPE,
        human_input.TYPE,
        llm_call.TYPE,
        loop.TYPE,
        map_reduce.TYPE,
        parallel.TYPE,
        race.TYPE,
        switch.TYPE,
        tool_call.TYPE,
        transform.TYPE,
        wait_signal.TYPE,
        workflow_call.TYPE,
        # Aevatar has these too. They parse, so that a draft can hold them, but do not run here.
        StepType(
            "connector_call",
            aliases=(
                *("bridge_call", "cli_call", "mcp_call"),
                *("http_get", "http_post", "http_put", "http_delete"),
            ),
        ),
        StepType("dynamic_workflow"),
        StepType("evaluate", aliases=("judge",)),
        StepType("lease"),
        StepType("notify"),
        StepType("reflect"),
        StepType("retrieve_facts"),
        StepType("secure_connector_call", aliases=("secure_connector",)),
        StepType("secure_input", aliases=("secret_input",)),
        StepType("vote", aliases=("vote_consensus",)),
        StepType("workflow_yaml_validate"),
    )
}


def type_of(name: str) -> StepType:
    """Return the type with this canonical name. An unknown name gives a type that cannot run."""
    return STEP_TYPES.get(name) or StepType(name)


def runnable_types() -> list[str]:
    return sorted(name for name, step_type in STEP_TYPES.items() if step_type.start)


def types_with_action(*actions: type[Action]) -> list[str]:
    return [name for name, step_type in STEP_TYPES.items() if step_type.action in actions]


def canonical(written: str) -> str:
    """Return the canonical name for a type's name or alias. An expression stays as it is."""
    if not is_static(written):
        return written
    name = written.strip().lower()
    return next((each.name for each in STEP_TYPES.values() if name in each.aliases), name)


def names_a_type(parameter: str) -> bool:
    """Return whether the parameter's value is the name of a step type."""
    return parameter.endswith("_step_type") or any(
        parameter in children.type_parameters
        or (children.reducer and parameter in children.reducer.type_parameters)
        for step_type in STEP_TYPES.values()
        if (children := step_type.children)
    )


def tool_of(step: Step) -> str:
    """Return the name of the tool that the step calls, or "" if it calls none."""
    step_type = type_of(step.type)
    return step_type.target(step).lower() if step_type.action is CallTool else ""


def workflow_called_by(step: Step) -> str:
    """Return the name of the workflow that the step calls, or "" if it calls none."""
    step_type = type_of(step.type)
    return step_type.target(step) if step_type.action is CallWorkflow else ""
