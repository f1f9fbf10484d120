"""A race runs every child, so one whose children write would write several times."""

from collections.abc import Callable, Iterator

from workflows.definitions import Definition
from workflows.language.call_sites import call_site_id, called_workflows
from workflows.language.children import steps_that_run, with_inner_steps
from workflows.language.model import Step, Workflow
from workflows.language.problems import STEP_INVALID, Problem, quoted
from workflows.language.steps import type_of, workflow_called_by


def raced_writes(
    definition: Definition, writes: Callable[[str], bool]
) -> Iterator[tuple[str, Problem]]:
    """Each with its workflow's name. `writes` is asked about call site ids."""
    for workflow in definition.workflows:
        for step in steps_that_run(workflow):
            children = type_of(step.type).children
            if not (children and children.fix_for_writes):
                continue
            if site := next(filter(writes, _sites_inside(definition, workflow, step)), None):
                message = (
                    f"The {step.type} {quoted(step.id)} would send {quoted(site)} more than once."
                )
                problem = step.place().problem(STEP_INVALID, message, children.fix_for_writes)
                yield workflow.name, problem


def _sites_inside(definition: Definition, workflow: Workflow, race: Step) -> Iterator[str]:
    yield call_site_id(workflow, race, is_child=True)
    names = list(filter(None, map(workflow_called_by, with_inner_steps(race))))
    reached = set()
    while names:
        if (called := definition.by_name.get(names.pop())) and called.name not in reached:
            reached.add(called.name)
            names += [name for _, name in called_workflows(called)]
    yield from (site.id for site in definition.call_sites.values() if site.workflow_name in reached)
