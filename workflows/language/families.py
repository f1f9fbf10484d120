"""A workflow together with the workflows that it calls, and the checks that span them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from workflows.language import support
from workflows.language.call_sites import CallSite, call_site_id, call_sites, called_workflows
from workflows.language.children import steps_that_run, with_inner_steps
from workflows.language.mistakes import Checker
from workflows.language.model import Step, Workflow
from workflows.language.problems import STEP_INVALID, Problem, quoted
from workflows.language.steps import type_of, workflow_called_by


@dataclass(frozen=True)
class Family:
    root: Workflow
    # By every name that a `workflow_call` may use: a child's own, and the key it came under.
    by_name: dict[str, Workflow]

    @property
    def workflows(self) -> list[Workflow]:
        return list({workflow.name: workflow for workflow in self.by_name.values()}.values())

    @cached_property
    def call_sites(self) -> dict[str, CallSite]:
        return {site.id: site for workflow in self.workflows for site in call_sites(workflow)}

    @cached_property
    def checked(self) -> dict[str, tuple[list[Problem], list[Problem]]]:
        """The errors and the warnings of each workflow, by name. NyxID is not asked."""
        checker, found = Checker(), {}
        for workflow in self.workflows:
            errors, warnings = support.check(workflow, checker, workflow is not self.root)
            found[workflow.name] = support.unrunnable(workflow) + errors, warnings
        return found

    def missing_children(self) -> list[tuple[Workflow, Step, str]]:
        return [
            (workflow, step, name)
            for workflow in self.workflows
            for step, name in called_workflows(workflow)
            if name not in self.by_name
        ]

    def fault(self, most_call_sites: int) -> str:
        """Return why the call sites cannot be granted together, or ""."""
        found = sum(len(call_sites(workflow)) for workflow in self.workflows)
        if found > most_call_sites:
            return f"A workflow may have at most {most_call_sites} call sites."
        if found > len(self.call_sites):
            return "Two call sites have the same id. Take the `/` out of names and step ids."
        return ""


def raced_writes(family: Family, writes: Callable[[str], bool]) -> Iterator[tuple[str, Problem]]:
    """Yield (workflow name, problem) for each race whose children would repeat a write."""
    for workflow in family.workflows:
        for step in steps_that_run(workflow):
            children = type_of(step.type).children
            if not (children and children.fix_for_writes):
                continue
            if site := next(filter(writes, _sites_inside(family, workflow, step)), None):
                message = (
                    f"The {step.type} {quoted(step.id)} would send {quoted(site)} more than once."
                )
                problem = step.place().problem(STEP_INVALID, message, children.fix_for_writes)
                yield workflow.name, problem


def _sites_inside(family: Family, workflow: Workflow, race: Step) -> Iterator[str]:
    yield call_site_id(workflow, race, is_child=True)
    names = list(filter(None, map(workflow_called_by, with_inner_steps(race))))
    reached = set()
    while names:
        if (called := family.by_name.get(names.pop())) and called.name not in reached:
            reached.add(called.name)
            names += [name for _, name in called_workflows(called)]
    yield from (site.id for site in family.call_sites.values() if site.workflow_name in reached)
