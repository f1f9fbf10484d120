"""Parameters, variables and checks that the fan-out steps share."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from workflows.language import limits
from workflows.language.actions import FanOut
from workflows.language.expressions import has_expression
from workflows.language.items import SEPARATOR, Joined
from workflows.language.model import Step, Workflow
from workflows.language.parameters import Parameters, first, listed, separator, split, whole_number
from workflows.language.places import Finding
from workflows.language.problems import StepError
from workflows.language.step_type import Child, Children, Repetition, Start, dry_run
from workflows.language.text import is_name, is_static

DEFAULT_WORKERS = 20
# The parameters that `items_of` and `copies` read, with those of `concurrency`.
ITEM_PARAMETERS = ("max_concurrent_workers", "delimiter", "separator", "items")
COPY_PARAMETERS = ("max_concurrent_workers", "workers")
# The parameters that `Children` reads by default.
CHILD_PARAMETERS = ("sub_step_type", "sub_target_role", "sub_role")


def concurrency(parameters: Parameters) -> int:
    workers = whole_number(parameters, "max_concurrent_workers", least=0)
    return DEFAULT_WORKERS if workers is None else min(max(workers, 1), limits.FAN_OUT_WORKERS)


def items_of(step: Step, parameters: Parameters, input: str) -> list[str]:
    delimiter = separator(parameters, "delimiter", "separator", default=SEPARATOR)
    # Items that are computed are what the author wants. Fixed ones stand in for a blank input.
    is_blank = not (input.strip() or isinstance(input, Joined))
    if has_expression(first(step.parameters, "items")) or is_blank:
        items = listed(parameters.get("items", ""))
    else:
        items = split(input, delimiter)
    if len(items) > limits.FAN_OUT_ITEMS:
        limit = limits.FAN_OUT_ITEMS
        raise StepError(f"{step.type} has {len(items):,} items; the limit is {limit:,}")
    return items


def copies(parameters: Parameters, input: str, number: int, most: int) -> FanOut:
    """Fan out over copies of the input: one for each of `workers`, or else `number`."""
    workers = tuple(listed(first(parameters, "workers")))
    if len(workers) > most or not all(map(is_name, workers)):
        raise StepError(f"workers must list at most {most} roles")
    return FanOut([input] * (len(workers) or number), concurrency(parameters), workers=workers)


def _worker_variables(child: Child) -> dict[str, str]:
    return {"index": str(child.index), "worker": child.role}


def _worker_roles(step: Step) -> list[str]:
    # A list that cannot be read is reported with the step's other parameters.
    with suppress(StepError):
        if is_static(workers := first(step.parameters, "workers")):
            return listed(workers)
    return []


# The `Children` of a step that fans out with `copies`.
worker_children = partial(
    Children,
    repetition=Repetition.EACH_WORKER,
    variable_names=("index", "worker"),
    variables=_worker_variables,
    roles=_worker_roles,
)


def check_items(start: Start, workflow: Workflow, step: Step) -> Iterator[Finding]:
    """Dry-run the step, and warn if its input would override its fixed items."""
    yield from dry_run(start)(workflow, step)
    items = first(step.parameters, "items")
    if items and is_static(items) and step is not workflow.first:
        message = "These items are used only if the step's input is blank."
        fix = "To always use them, put an assign step with them as its value before this one."
        yield Finding(step.place("parameters.items"), message, fix, is_error=False)
