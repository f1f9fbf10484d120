"""The step that a fan-out runs for each of its items."""

from collections.abc import Iterator

from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.primitives import CHILD_PREFIX, FAN_OUTS

_LABEL_OF_TYPE = {"parallel": "sub", "race": "race", "while": "iter", "map_reduce": "map"}


def child_step(step: Step) -> Step:
    type_names, default_type = FAN_OUTS[step.type]
    names = {
        name[len(CHILD_PREFIX) :]: name
        for name in step.parameters
        if name.lower().startswith(CHILD_PREFIX)
    }
    return Step(
        id=step.id,
        type=first(step.parameters, *type_names) or default_type,
        parameters={name: step.parameters[written] for name, written in names.items()},
        selector=step.selector,
        selector_error=step.selector_error,
        display_name=step.display_name,
        role=first(step.parameters, "sub_target_role", "sub_role") or step.role,
        line=step.line,
        column=step.column,
        is_child=True,
        places={
            "type": step.place(*(f"parameters.{name}" for name in type_names)),
            "capability": step.place("capability"),
            **{f"parameters.{n}": step.place(f"parameters.{names[n]}") for n in names},
        },
    )


def child_label(step: Step, index: int) -> str:
    return f"{step.id}_{_LABEL_OF_TYPE.get(step.type, 'item')}_{index}"


def steps_that_run(workflow: Workflow) -> Iterator[Step]:
    """Each step, and after a fan-out its child."""
    for step in workflow.steps:
        yield step
        if step.type in FAN_OUTS:
            yield child_step(step)
