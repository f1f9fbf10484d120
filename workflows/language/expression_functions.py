"""The functions of ${...} expressions. A mistake gives text that says so, not a failure."""

import math
import operator
import re
from collections.abc import Callable
from functools import partial, reduce

from workflows.language import json_text, limits
from workflows.language.text import joined, utf16_length

_TOLERANCE = 1e-9
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


def as_number(text: str) -> float | None:
    text = text.strip()
    return float(text) if len(text) <= limits.NUMBER_CHARS and _NUMBER.fullmatch(text) else None


def is_true(text: str) -> bool:
    if (number := as_number(text)) is not None:
        return abs(number) >= _TOLERANCE
    return text.strip().lower() not in ("", "false")


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _numbers(arguments: list[str]) -> list[float] | None:
    numbers = [number for number in map(as_number, arguments) if number is not None]
    return numbers if len(numbers) == len(arguments) else None


def _if(arguments: list[str]) -> str:
    if len(arguments) < 3:
        return "[if: requires 3 args]"
    return arguments[1] if is_true(arguments[0]) else arguments[2]


def _arithmetic(name: str, combine: Callable[[float, float], float], arguments: list[str]) -> str:
    if name == "div" and len(arguments) < 2:
        return "[div: requires 2 args]"
    if (numbers := _numbers(arguments)) is None:
        return f"[{name}: non-numeric argument]"
    if name == "div" and 0 in numbers[1:]:
        return "[div: division by zero]"
    result = -numbers[0] if name == "sub" and len(numbers) == 1 else reduce(combine, numbers)
    return "NaN" if math.isnan(result) else f"{result:.17G}".replace("INF", "Infinity")


def _compare(name: str, holds: Callable[[float, float], bool], arguments: list[str]) -> str:
    if len(arguments) < 2:
        return f"[{name}: requires 2 args]"
    if (numbers := _numbers(arguments[:2])) is None:
        return f"[{name}: non-numeric argument]"
    return _flag(holds(*numbers))


def _eq(arguments: list[str]) -> str:
    if len(arguments) < 2:
        return "false"
    if numbers := _numbers(arguments[:2]):
        return _flag(abs(numbers[0] - numbers[1]) < _TOLERANCE)
    return _flag(arguments[0] == arguments[1])


# Each is given at least one argument.
FUNCTIONS: dict[str, Callable[[list[str]], str]] = {
    "if": _if,
    "not": lambda arguments: _flag(not is_true(arguments[0])),
    "and": lambda arguments: _flag(len(arguments) > 1 and all(map(is_true, arguments))),
    "or": lambda arguments: _flag(len(arguments) > 1 and any(map(is_true, arguments))),
    "isblank": lambda arguments: _flag(not arguments[0].strip()),
    "concat": lambda arguments: joined(arguments, "", "the result of concat"),
    "upper": lambda arguments: arguments[0].upper(),
    "lower": lambda arguments: arguments[0].lower(),
    "trim": lambda arguments: arguments[0].strip(),
    "length": lambda arguments: str(utf16_length(arguments[0])),
    "json": lambda arguments: json_text.quote(arguments[0])[1:-1],
    "add": partial(_arithmetic, "add", operator.add),
    "sub": partial(_arithmetic, "sub", operator.sub),
    "mul": partial(_arithmetic, "mul", operator.mul),
    "div": partial(_arithmetic, "div", operator.truediv),
    "eq": _eq,
    "lt": partial(_compare, "lt", operator.lt),
    "lte": partial(_compare, "lte", operator.le),
    "gt": partial(_compare, "gt", operator.gt),
    "gte": partial(_compare, "gte", operator.ge),
}
