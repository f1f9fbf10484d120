"""A race runs every child, so one whose children write would write several times."""

from collections.abc import Callable, Iterator

from workflows.definitions import Definition
from workflows.language.call_sites import call_site_id, called_workflows
from workflows.language.children import with_inner_steps
from workflows.language.model import Step, Workflow
from workflows.language.parameters import first
from workflows.language.problems import STEP_INVALID, Problem, quoted


def raced_writes(
    definition: Definition, writes: Callable[[str], bool]
) -> Iterator[tuple[str, Problem]]:
    """Each with its workflow's name. `writes` is asked about call site ids."""
    for workflow in definition.workflows:
        for step in workflow.steps:
            for race in (each for each in with_inner_steps(step) if each.type == "race"):
                if site := next(filter(writes, _sites_inside(definition, workflow, race)), None):
                    message = (
                        f"The race {quoted(step.id)} would send {quoted(site)} more than once."
                    )
                    fix = "Race only reads and model calls, and write in a step after the race."
                    yield workflow.name, step.place().problem(STEP_INVALID, message, fix)


def _sites_inside(definition: Definition, workflow: Workflow, race: Step) -> Iterator[str]:
    yield call_site_id(workflow, race, is_child=True)
    inner = with_inner_steps(race)
    names = [first(step.parameters, "workflow") for step in inner if step.type == "workflow_call"]
    reached = set()
    while names:
        if (called := definition.by_name.get(names.pop())) and called.name not in reached:
            reached.add(called.name)
            names += [name for _, name in called_workflows(called)]
    yield from (site.id for site in definition.call_sites.values() if site.workflow_name in reached)
