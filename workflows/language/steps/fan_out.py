"""What the steps that run children side by side have in common."""

from collections.abc import Sequence

from workflows.language import limits
from workflows.language.actions import Done, Failed, FanOut
from workflows.language.children import child_label
from workflows.language.expressions import has_expression
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, listed, separator, split, whole_number
from workflows.language.problems import StepError
from workflows.language.text import SEPARATOR, is_name, joined, well_formed

DEFAULT_WORKERS = 20


def concurrency(parameters: Parameters) -> int:
    workers = whole_number(parameters, "max_concurrent_workers", least=0)
    return DEFAULT_WORKERS if workers is None else min(max(workers, 1), limits.FAN_OUT_WORKERS)


def items_of(step: Step, parameters: Parameters, input: str) -> list[str]:
    delimiter = separator(parameters, "delimiter", "separator", default=SEPARATOR)
    # Items that are computed are what the author wants. Fixed ones stand in for a blank input.
    if has_expression(first(step.parameters, "items")) or not input.strip():
        items = listed(first(parameters, "items"))
    else:
        items = split(input, delimiter)
    if len(items) > limits.FAN_OUT_ITEMS:
        limit = limits.FAN_OUT_ITEMS
        raise StepError(f"{step.type} has {len(items):,} items; the limit is {limit:,}")
    return items


def copies(parameters: Parameters, input: str, number: int, most: int) -> FanOut:
    """Children that all get the same input: one for each of `workers`, or else `number`."""
    workers = tuple(listed(first(parameters, "workers")))
    if len(workers) > most or not all(map(is_name, workers)):
        raise StepError(f"workers must list at most {most} roles")
    return FanOut([input] * (len(workers) or number), concurrency(parameters), workers=workers)


def gather(step: Step, results: Sequence[Done | Failed]) -> Done | Failed:
    """The step's own result, from its children's in their order."""
    try:
        output = well_formed(joined([result.output for result in results], SEPARATOR, "the output"))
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
