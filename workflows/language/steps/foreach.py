from collections.abc import Sequence

from workflows.language import limits
from workflows.language.actions import Done, Failed, FanOut
from workflows.language.children import child_label
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first, listed, separator, split
from workflows.language.problems import StepError
from workflows.language.text import SEPARATOR, joined, well_formed

DEFAULT_WORKERS = 20


def start(step: Step, parameters: Parameters, input: str) -> FanOut:
    if reads_files(parameters):
        raise StepError("items_source: input_file_refs is not supported")
    delimiter = separator(parameters, "delimiter", "separator", default=SEPARATOR)
    items = split(input, delimiter) or listed(first(parameters, "items"))
    if len(items) > limits.FAN_OUT_ITEMS:
        raise StepError(f"foreach has {len(items):,} items; the limit is {limits.FAN_OUT_ITEMS:,}")
    workers = first(parameters, "max_concurrent_workers")
    return FanOut(items, count(workers, default=DEFAULT_WORKERS, most=limits.FAN_OUT_WORKERS))


def reads_files(parameters: Parameters) -> bool:
    return first(parameters, "items_source", "source").lower() == "input_file_refs"


def gather(step: Step, results: Sequence[Done | Failed]) -> Done | Failed:
    """The fan-out's own result, from its children's in item order."""
    try:
        output = well_formed(joined([result.output for result in results], SEPARATOR, "the output"))
    except StepError as error:
        return Failed(str(error))
    errors = {i: result.error for i, result in enumerate(results) if isinstance(result, Failed)}
    if not errors:
        return Done(output)
    index = min(errors)
    return Failed(
        f"one or more foreach items failed ({len(errors)} of {len(results)}); "
        f"{child_label(step, index)}: {errors[index]}",
        output,
    )
