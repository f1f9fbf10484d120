from itertools import chain

from workflows.language.actions import Done
from workflows.language.model import DEFAULT_BRANCH, Step
from workflows.language.parameters import Parameters, first

BRANCH_PREFIX = "branch."


def start(step: Step, parameters: Parameters, input: str) -> Done:
    value = (first(parameters, "on") or input.strip()).casefold()
    keys = [key for key in (*parameter_branches(step), *step.branches) if key]
    equal = (key for key in keys if key.casefold() == value)
    contained = (key for key in keys if key != DEFAULT_BRANCH and key.casefold() in value)
    return Done(input, branch_key=next(chain(equal, contained), DEFAULT_BRANCH))


def parameter_branches(step: Step) -> dict[str, str]:
    """The branch.<key> parameters. They offer keys to match; only `branches` routes them."""
    return {
        name[len(BRANCH_PREFIX) :]: target
        for name, target in step.parameters.items()
        if name.lower().startswith(BRANCH_PREFIX)
    }
