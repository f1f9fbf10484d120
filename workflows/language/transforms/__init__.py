"""The ops of the transform step. Each takes the input and the parameters, and gives the output."""

from collections.abc import Callable
from functools import partial

from workflows.language import template
from workflows.language.parameters import Parameters, first
from workflows.language.problems import ParameterError, one_of, quoted
from workflows.language.transforms import extraction, feeds, lines, numbers, searching

Operation = Callable[[str, Parameters], str]

OPERATIONS: dict[str, Operation] = {
    "identity": lambda input, _: input,
    "trim": partial(lines.each_item, str.strip),
    "uppercase": partial(lines.each_item, str.upper),
    "lowercase": partial(lines.each_item, str.lower),
    "count": lines.count_lines,
    "count_items": lines.count_items,
    "count_words": lines.count_words,
    "take": lines.take,
    "take_last": lines.take_last,
    "reverse_lines": lines.reverse,
    "distinct": lines.distinct,
    "split": lines.split_items,
    "join": lines.join_items,
    "json_extract": extraction.json_extract,
    "json_parse": extraction.json_parse,
    "jmespath": searching.search,
    **numbers.FOLDS,
    "round": numbers.round_number,
    "group_by": numbers.group_by,
    "rss_extract_items": feeds.extract_items,
    "template": lambda input, parameters: template.render(parameters.get("template", ""), input),
}


def operation_name(parameters: Parameters) -> str:
    name = first(parameters, "op", "operation").lower() or "identity"
    return "group_by" if name in ("groupby", "group-by") else name


def operation_for(parameters: Parameters) -> Operation:
    if (name := operation_name(parameters)) not in OPERATIONS:
        raise ParameterError(
            "op", f"cannot be {quoted(name)}. {one_of(name, OPERATIONS)}".rstrip(".")
        )
    return OPERATIONS[name]
