"""The `switch` step takes the branch whose key matches a value."""

from collections.abc import Iterator

from workflows.language import json_text
from workflows.language.actions import Done
from workflows.language.model import BRANCH_PREFIX, DEFAULT_BRANCH, Step, Workflow
from workflows.language.parameters import Parameters, choice, first
from workflows.language.places import Finding
from workflows.language.problems import did_you_mean, quoted
from workflows.language.step_type import StepType, dry_run
from workflows.language.steps.conditional import check_missing_braces

_MATCHES = ("equals", "contains")


def start(step: Step, parameters: Parameters, input: str) -> Done:
    value = first(parameters, "on") if first(step.parameters, "on") else input.strip()
    keys = [key for key in (*_parameter_branches(step), *step.branches) if key]
    readings = (value.casefold(), json_text.unquoted(value).casefold())
    matches = [key for text in readings for key in keys if key.casefold() == text]
    if choice(parameters, "match", _MATCHES) == "contains":
        folded = value.casefold()
        matches += [key for key in keys if key != DEFAULT_BRANCH and key.casefold() in folded]
    key = next(iter(matches), DEFAULT_BRANCH)
    jump = "" if key in step.branches else _parameter_branches(step).get(key, "")
    return Done(input, branch_key=key, jump=jump)


def _parameter_branches(step: Step) -> dict[str, str]:
    """Return the branch.<key> parameters by key. `branches` wins a key that both have."""
    return {
        name[len(BRANCH_PREFIX) :]: target.strip()
        for name, target in step.parameters.items()
        if name.lower().startswith(BRANCH_PREFIX)
    }


def _check(workflow: Workflow, step: Step) -> Iterator[Finding]:
    yield from dry_run(start)(workflow, step)
    yield from check_missing_braces(step, "on")
    for key, target in _parameter_branches(step).items():
        place = step.place(f"parameters.{BRANCH_PREFIX}{key}")
        if key not in step.branches and target not in workflow.steps_by_id and not step.is_child:
            message = f"The branch {quoted(key)} leads to {quoted(target)}, which is not a step."
            yield Finding(place, message, did_you_mean(target, workflow.steps_by_id))
        elif step.branches.get(key, target) != target:
            message = f"The branch {quoted(key)} does not lead to {quoted(target)}."
            yield Finding(place, message, "branches: wins. Give the key one step.", False)


TYPE = StepType(
    "switch",
    parameters=("on", "match"),
    choices={"match": _MATCHES},
    start=start,
    action=Done,
    reads_input=lambda step: not first(step.parameters, "on"),
    required_branches=(DEFAULT_BRANCH,),
    parameter_branches=_parameter_branches,
    checks=(_check,),
)
