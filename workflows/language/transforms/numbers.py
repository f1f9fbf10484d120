"""Ops that compute with exact decimals."""

import re
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from workflows.language import decimals, json_text
from workflows.language.items import Joined
from workflows.language.parameters import Parameters, first, integer
from workflows.language.problems import StepError, quoted
from workflows.language.text import utf16
from workflows.language.transforms.values import INDENT, Path, as_decimal, as_text

Combine = Callable[[Decimal, Decimal], Decimal]

# 1,250.50 and 1 250 with a no-break space; then 12,50 and 1.250,50, but not 1,2,3.
_AMBIGUOUS = re.compile(
    r"(?<![0-9])[0-9]{1,3}[,\u00a0\u202f][0-9]{3}(?![0-9])[0-9.]{0,30}"
    r"|(?<![0-9.,])[0-9.]++,[0-9]++(?![.,][0-9])"
)


def round_number(input: str, parameters: Parameters) -> str:
    if not first(parameters, "precision", "scale"):
        raise StepError("round needs a precision")
    number, *others = _numbers(input, parameters)
    if others:
        raise StepError(f"round needs one number, and was given {len(others) + 1}")
    return decimals.format_number(_to_precision(number, parameters))


def group_by(input: str, parameters: Parameters) -> str:
    key, value = Path(first(parameters, "key", "group_key", "group_by")), _value_path(parameters)
    aggregate = first(parameters, "aggregate", "agg").lower()
    if not key.segments or aggregate not in ("sum", "count", "avg"):
        raise StepError("group_by needs a key, and an aggregate of sum, count or avg")
    if aggregate != "count" and not value.segments:
        raise StepError(f"group_by needs a value to {aggregate}")
    items = json_text.read(input, "the input")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise StepError("group_by needs a JSON array of objects")
    groups = defaultdict(list)
    for item in items:
        number = Decimal(1) if aggregate == "count" else _number(value.require(item, "the value"))
        groups[as_text(key.require(item, "the key"))].append(number)
    rows = [
        {"key": name, "value": _to_precision(_aggregate(aggregate, groups[name]), parameters)}
        for name in sorted(groups, key=utf16)
    ]
    return json_text.write(rows, indent=INDENT)


def _aggregate(aggregate: str, numbers: list[Decimal]) -> Decimal:
    total = _reduce(decimals.EXACT.add, numbers)
    if aggregate == "avg":
        return decimals.fit(decimals.divide(total, Decimal(len(numbers))))
    return total


def _fold(combine: Combine, input: str, parameters: Parameters) -> str:
    return decimals.format_number(
        _to_precision(_reduce(combine, _numbers(input, parameters)), parameters)
    )


def _reduce(combine: Combine, numbers: list[Decimal]) -> Decimal:
    return reduce(lambda result, number: decimals.fit(combine(result, number)), numbers)


def _numbers(input: str, parameters: Parameters) -> list[Decimal]:
    if isinstance(input, Joined) and input.items:
        return [number for item in input.items for number in _numbers(item, parameters)]
    try:
        document = json_text.read(input, "the input")
    except json_text.InvalidJson:
        values = _separated(input)
    else:
        path = _value_path(parameters)
        is_array = isinstance(document, list)
        values = [path.require(item, "the value") for item in document] if is_array else [document]
    if not values:
        raise StepError("the input has no numbers")
    return list(map(_number, values))


def _separated(text: str) -> list[str]:
    if found := _AMBIGUOUS.search(text):
        raise StepError(
            f"{quoted(found[0])} is ambiguous: it may be one number or two. Put a space after a "
            "comma that separates, or give a JSON array"
        )
    return list(filter(None, re.split(r"[\s,;|]+", text)))


def _value_path(parameters: Parameters) -> Path:
    return Path(first(parameters, "value", "value_field", "field"))


def _number(value: Any) -> Decimal:
    if (number := as_decimal(value)) is None:
        raise StepError(f"{quoted(as_text(value))} is not a number")
    return decimals.fit(number)


def _to_precision(number: Decimal, parameters: Parameters) -> Decimal:
    if not (written := first(parameters, "precision", "scale")):
        return number
    if (places := integer(written)) is None:
        raise StepError(f"precision must be a whole number, not {quoted(written)}")
    return decimals.rounded(number, places)


FOLDS = {
    "sum": partial(_fold, decimals.EXACT.add),
    "subtract": partial(_fold, decimals.EXACT.subtract),
    "multiply": partial(_fold, decimals.EXACT.multiply),
    "divide": partial(_fold, decimals.divide),
    "min": partial(_fold, min),
    "max": partial(_fold, max),
}
