"""The places where a workflow calls out: to a connected service, or to another workflow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from workflows.language import limits, paging
from workflows.language.arguments import Input, argument_problems, inputs_of, written_arguments
from workflows.language.children import steps_that_run
from workflows.language.model import Step, Workflow
from workflows.language.problems import MIGRATION_REQUIRED, SELECTION_REQUIRED, Problem, quoted
from workflows.language.selectors import Selector
from workflows.language.steps import tool_of, type_of, workflow_called_by
from workflows.language.steps.tool_call import CODE_EXECUTE, NYXID_PROXY
from workflows.language.text import is_static

CHILD_SUFFIX = "/sub-step"
_RETIRED_TOOL = re.compile(r"nyxid_.+__")


@dataclass(frozen=True)
class CallSite:
    id: str
    workflow_name: str
    # Inside a fan-out this is the child step, which has its parent's id and place.
    step: Step
    selector: Selector | None
    arguments: str | None
    problems: list[Problem]

    @property
    def is_code(self) -> bool:
        return tool_of(self.step) == CODE_EXECUTE

    def inputs(self) -> list[Input]:
        inputs = inputs_of(self.arguments)
        return [*inputs, paging.as_input(self.step.paginate)] if self.step.paginate else inputs


def call_site_id(workflow: Workflow, step: Step, is_child: bool) -> str:
    return f"{workflow.name}/{step.id}{CHILD_SUFFIX if is_child else ''}"


def call_sites(workflow: Workflow) -> list[CallSite]:
    """Return every step that calls a service, might call one, or has a selector."""
    sites: list[CallSite] = []
    taken: set[str] = set()
    for step in steps_that_run(workflow):
        if type_of(step.type).children and not step.is_child:
            continue
        tool, problems = tool_of(step), list(islice(_problems(step), limits.PROBLEMS))
        if tool not in (NYXID_PROXY, CODE_EXECUTE) and not problems:
            continue
        id = call_site_id(workflow, step, step.is_child)
        if id in taken:
            message = f"Two steps make the call site {quoted(id)}."
            problems.append(step.place("id").problem(SELECTION_REQUIRED, message, "Rename one."))
        taken.add(id)
        selector = step.selector if tool == NYXID_PROXY else None
        arguments = written_arguments(step)
        sites.append(CallSite(id, workflow.name, step, selector, arguments, problems))
    return sites


def called_workflows(workflow: Workflow) -> list[tuple[Step, str]]:
    """Return each step that calls a workflow by a fixed name, with that name."""
    targets = ((step, workflow_called_by(step)) for step in steps_that_run(workflow))
    return [(step, name) for step, name in targets if name and is_static(name)]


def _problems(step: Step) -> Iterator[Problem]:
    name, tool, at_tool = quoted(step.id), tool_of(step), step.place("parameters.tool")
    if not is_static(step.type):
        message = f"The child type of step {name} must be fixed text, without ${{...}}."
        yield step.place("type").problem(SELECTION_REQUIRED, message)
    elif not is_static(tool):
        message = f"The tool of step {name} must be fixed text, without ${{...}}."
        yield at_tool.problem(SELECTION_REQUIRED, message)
    elif _RETIRED_TOOL.match(tool):
        message = f"Step {name} names an operation as its tool."
        fix = "Use tool: nyxid_proxy, and select the operation under capability:."
        yield at_tool.problem(MIGRATION_REQUIRED, message, fix)
    elif tool == NYXID_PROXY:
        yield from _selector_problems(step)
        yield from argument_problems(step)
    elif step.selector or step.selector_error:
        message = f"Step {name} has a capability, but does not call nyxid_proxy."
        fix = "Remove the capability, or make this a tool_call with tool: nyxid_proxy."
        yield step.place("capability").problem(SELECTION_REQUIRED, message, fix)


def _selector_problems(step: Step) -> Iterator[Problem]:
    place = step.place("capability")
    if step.selector_error:
        message = f"The selector of step {quoted(step.id)} is invalid: {step.selector_error}"
        yield place.problem(SELECTION_REQUIRED, message)
    elif not step.selector:
        message = f"Step {quoted(step.id)} calls nyxid_proxy, but selects no operation."
        fix = "Add nyxid_operation or nyxid_request under capability:."
        yield place.problem(SELECTION_REQUIRED, message, fix)
