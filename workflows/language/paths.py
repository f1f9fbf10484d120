"""The paths that a run can take through a workflow's steps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from workflows.language.model import Step, Workflow
from workflows.language.steps import type_of
from workflows.language.text import is_static


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str


def edges(workflow: Workflow) -> list[Edge]:
    return [
        Edge(step.id, target, label)
        for step in workflow.steps
        for target, label in _exits(workflow, step)
        if target in workflow.steps_by_id
    ]


def may_jump_anywhere(step: Step) -> bool:
    """Return whether the step has a jump whose target is only known during a run."""
    return not is_static(type_of(step.type).jump_target(step))


def unreachable_steps(workflow: Workflow) -> list[Step]:
    if any(map(may_jump_anywhere, workflow.steps)):
        return []
    reached = {workflow.first.id} | steps_after(workflow, [workflow.first.id])
    return [step for step in workflow.steps if step.id not in reached]


def steps_after(workflow: Workflow, sources: list[str]) -> set[str]:
    """Return the ids of the steps to which a path leads from any of these."""
    targets = defaultdict(list)
    for edge in edges(workflow):
        targets[edge.source].append(edge.target)
    reached: set[str] = set()
    frontier = list(sources)
    while frontier:
        reached.update(following := targets.pop(frontier.pop(), []))
        frontier += following
    return reached


def _exits(workflow: Workflow, step: Step) -> Iterator[tuple[str, str]]:
    step_type = type_of(step.type)
    for key, target in {**step_type.parameter_branches(step), **step.branches}.items():
        yield target, key
    if not step_type.required_branches:
        yield workflow.default_next(step), ""
    elif step.on_error.strategy == "skip":
        yield workflow.default_next(step), "on error"
    yield step_type.jump_target(step), "check failed"
    yield step.on_error.fallback_step or "", "on error"
