"""The steps that a fan-out, a loop or a cache runs inside itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from workflows.language.actions import Done, Failed
from workflows.language.items import Joined
from workflows.language.model import CHILD_PREFIX, Step, Workflow
from workflows.language.parameters import first
from workflows.language.problems import StepError
from workflows.language.step_type import Children
from workflows.language.steps import type_of
from workflows.language.text import well_formed


def children_of(type_name: str) -> Children:
    """Return the `children` of a type that is known to be a fan-out."""
    if (children := type_of(type_name).children) is None:
        raise ValueError(f"A {type_name} step has no children.")
    return children


def child_step(step: Step) -> Step:
    children = children_of(step.type)
    names = {
        name[len(CHILD_PREFIX) :]: name
        for name in step.parameters
        if name.lower().startswith(CHILD_PREFIX) and children.get_parameters
    }
    return Step(
        id=step.id,
        type=first(step.parameters, *children.type_parameters) or children.default_type,
        parameters={name: step.parameters[written] for name, written in names.items()},
        selector=None if step.is_child else step.selector,
        selector_error="" if step.is_child else step.selector_error,
        paginate=None if step.is_child else step.paginate,
        display_name=step.display_name,
        role=first(step.parameters, *children.role_parameters) or step.role,
        line=step.line,
        column=step.column,
        parent_type=step.type,
        mappings=frozenset(name for name, written in names.items() if written in step.mappings),
        places={
            "type": step.place(*(f"parameters.{name}" for name in children.type_parameters)),
            "capability": step.place("capability"),
            **{path: place for path, place in step.places.items() if path.startswith("paginate")},
            **{f"parameters.{n}": step.place(f"parameters.{names[n]}") for n in names},
        },
    )


def reducer_of(step: Step) -> Step | None:
    """Return the step's reducer, if its type has one. A blank reducer type turns it off."""
    if (reducer := children_of(step.type).reducer) is None:
        return None
    written = [name for name in reducer.type_parameters if name in step.parameters]
    step_type = first(step.parameters, *written) if written else reducer.default_type
    if not step_type:
        return None
    return replace(
        child_step(step),
        type=step_type,
        selector=None,
        selector_error="",
        paginate=None,
        role=first(step.parameters, *reducer.role_parameters) or step.role,
        places={"type": step.place(*(f"parameters.{name}" for name in written))},
    )


def child_label(step: Step, index: int) -> str:
    return f"{step.id}_{children_of(step.type).label}_{index}"


def may_be_label(text: str, step: Step) -> bool:
    """Return whether a run could give this step that label."""
    suffix = r"(_[a-z]+_[0-9]+|_reduce)+" if step.is_child else ""
    return bool(re.fullmatch(re.escape(step.id) + suffix, text))


def passes_parameters(step: Step) -> bool:
    return any(name.lower().startswith(CHILD_PREFIX) for name in step.parameters)


def steps_that_run(workflow: Workflow) -> Iterator[Step]:
    """Yield each step, followed by its children."""
    for step in workflow.steps:
        yield from with_inner_steps(step)


def with_inner_steps(step: Step) -> Iterator[Step]:
    yield step
    # An inner fan-out that passes parameters on is refused, so nothing inside it runs.
    if type_of(step.type).children and not (step.is_child and passes_parameters(step)):
        for inner in filter(None, (child_step(step), reducer_of(step))):
            yield from with_inner_steps(inner)


def gather(step: Step, results: Sequence[Done | Failed]) -> Done | Failed:
    """Join the children's results, in order, into the fan-out's own result."""
    try:
        output = Joined(well_formed(result.output) for result in results)
    except StepError as error:
        return Failed(str(error))
    errors = {i: result.error for i, result in enumerate(results) if isinstance(result, Failed)}
    if not errors:
        return Done(output)
    index = min(errors)
    return Failed(
        f"one or more {step.type} items failed ({len(errors)} of {len(results)}); "
        f"{child_label(step, index)}: {errors[index]}",
        output,
    )
