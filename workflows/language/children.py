"""The steps that a fan-out, a loop or a cache runs inside itself."""

import re
from collections.abc import Iterator
from dataclasses import replace

from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.primitives import CHILD_PREFIX, FAN_OUTS

_LABEL_OF_TYPE = {
    "parallel": "sub",
    "race": "race",
    "while": "iter",
    "map_reduce": "map",
    "cache": "cached",
}
_ROLE_NAMES = {
    "map_reduce": ("map_target_role", "map_role"),
    "cache": ("child_target_role", "sub_target_role"),
}
_REDUCER_TYPE_NAMES = ("reduce_step_type", "reduce_type")


def child_step(step: Step) -> Step:
    type_names, default_type = FAN_OUTS[step.type]
    names = {
        name[len(CHILD_PREFIX) :]: name
        for name in step.parameters
        if name.lower().startswith(CHILD_PREFIX) and step.type != "map_reduce"
    }
    role_names = _ROLE_NAMES.get(step.type, ("sub_target_role", "sub_role"))
    return Step(
        id=step.id,
        type=first(step.parameters, *type_names) or default_type,
        parameters={name: step.parameters[written] for name, written in names.items()},
        selector=None if step.is_child else step.selector,
        selector_error="" if step.is_child else step.selector_error,
        display_name=step.display_name,
        role=first(step.parameters, *role_names) or step.role,
        line=step.line,
        column=step.column,
        parent_type=step.type,
        mappings=frozenset(name for name, written in names.items() if written in step.mappings),
        places={
            "type": step.place(*(f"parameters.{name}" for name in type_names)),
            "capability": step.place("capability"),
            **{f"parameters.{n}": step.place(f"parameters.{names[n]}") for n in names},
        },
    )


def reducer_of(step: Step) -> Step | None:
    """A map_reduce has one unless its type is written, and blank."""
    written = [name for name in _REDUCER_TYPE_NAMES if name in step.parameters]
    step_type = first(step.parameters, *written) if written else "llm_call"
    if step.type != "map_reduce" or not step_type:
        return None
    return replace(
        child_step(step),
        type=step_type,
        selector=None,
        selector_error="",
        role=first(step.parameters, "reduce_target_role", "reduce_role") or step.role,
        places={"type": step.place(*(f"parameters.{name}" for name in written))},
    )


def child_label(step: Step, index: int) -> str:
    return f"{step.id}_{_LABEL_OF_TYPE.get(step.type, 'item')}_{index}"


def may_be_label(text: str, step: Step) -> bool:
    """Whether a run could show this step under that name."""
    suffix = r"(_[a-z]+_[0-9]+|_reduce)+" if step.is_child else ""
    return bool(re.fullmatch(re.escape(step.id) + suffix, text))


def passes_parameters(step: Step) -> bool:
    return any(name.lower().startswith(CHILD_PREFIX) for name in step.parameters)


def steps_that_run(workflow: Workflow) -> Iterator[Step]:
    """Each step, and after it those that it runs inside itself."""
    for step in workflow.steps:
        yield from with_inner_steps(step)


def with_inner_steps(step: Step) -> Iterator[Step]:
    yield step
    # An inner fan-out that passes parameters on is refused, so nothing inside it runs.
    if step.type in FAN_OUTS and not (step.is_child and passes_parameters(step)):
        for inner in filter(None, (child_step(step), reducer_of(step))):
            yield from with_inner_steps(inner)
