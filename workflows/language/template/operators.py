"""What each operator does to each kind of value."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal

from workflows.language import decimals, limits
from workflows.language.problems import StepError
from workflows.language.template.values import (
    Meter,
    Numeric,
    OwnList,
    Value,
    concatenate,
    in_range,
    is_number,
    is_true,
    kind_of,
    to_decimal,
    to_text,
)

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OF_DECIMALS: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": decimals.EXACT.add,
    "-": decimals.EXACT.subtract,
    "*": decimals.EXACT.multiply,
    "/": decimals.EXACT.divide,
    "%": decimals.EXACT.remainder,
}
_OF_INTS_AND_FLOATS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    # The remainder takes the sign of the dividend, unlike Python's.
    "%": lambda left, right: abs(left) % abs(right) * int(math.copysign(1, left)),
}


def unary(symbol: str, value: Value) -> Value:
    if symbol == "!":
        return not is_true(value)
    if not is_number(value):
        raise StepError(f"{symbol} cannot be put before {kind_of(value)}")
    return value if symbol == "+" else _arithmetic("-", 0, value)


def binary(symbol: str, left: Value, right: Value, meter: Meter) -> Value:
    if symbol in ("==", "!="):
        return _are_equal(left, right, meter, depth=0) == (symbol == "==")
    if isinstance(left, str) or isinstance(right, str):
        if symbol == "+":
            return _add_strings(left, right, meter)
        # As text, '9.50' would be more than '100.00'.
        if symbol in _ORDERINGS and (numbers := _as_numbers(left, right, meter)):
            return _ORDERINGS[symbol](*numbers)
        if symbol in _ORDERINGS and isinstance(left, str) and isinstance(right, str):
            return _ORDERINGS[symbol](*_as_texts(left, right, meter))
    elif _are_numeric(left, right):
        if symbol in _ORDERINGS:
            return _ORDERINGS[symbol](*_alike(left, right))
        return _arithmetic(symbol, left, right)
    elif symbol == "+" and isinstance(left, list) and isinstance(right, list):
        meter.tick(len(left) + len(right))
        return OwnList(left + right)
    raise StepError(f"{symbol} cannot be put between {kind_of(left)} and {kind_of(right)}")


def _add_strings(left: Value, right: Value, meter: Meter) -> str:
    # Many APIs send an amount as a string, and '12' + '30' would make a total of 1230.
    # A string that ends in a space or a dot is being built up, as in major + '.' + minor.
    texts = _as_texts(left, right, meter)
    if all(text[-1:].isdigit() for text in texts) and _as_numbers(left, right, meter):
        raise StepError(
            "+ is ambiguous when a string spells a number and so does the other side. "
            "Write number(a) + number(b) to add them, or concat(a, b) to join them"
        )
    return concatenate(meter, left, right)


def _are_equal(left: Value, right: Value, meter: Meter, depth: int) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        numbers = _as_numbers(left, right, meter) if is_number(left) or is_number(right) else None
        return bool(operator.eq(*(numbers or _as_texts(left, right, meter))))
    if _are_numeric(left, right):
        return bool(operator.eq(*_alike(left, right)))
    if left is right or not (isinstance(left, list) and isinstance(right, list)):
        return left is right
    if depth == limits.JSON_DEPTH:
        raise StepError("these lists are nested too deeply to compare")
    meter.tick(len(left))
    return len(left) == len(right) and all(
        _are_equal(one, other, meter, depth + 1) for one, other in zip(left, right, strict=True)
    )


def _as_numbers(left: Value, right: Value, meter: Meter) -> tuple[Decimal, Decimal] | None:
    one, other = (decimals.read(text) for text in _as_texts(left, right, meter))
    return None if one is None or other is None else (one, other)


def _as_texts(left: Value, right: Value, meter: Meter) -> tuple[str, str]:
    texts = to_text(left, meter), to_text(right, meter)
    meter.spend(min(texts, key=len))
    return texts


def _are_numeric(left: Value, right: Value) -> bool:
    """Return whether both count as numbers. Beside a number, a boolean counts as 1 or 0."""
    numbers = is_number(left) + is_number(right)
    return numbers == 2 or (numbers == 1 and bool in (type(left), type(right)))


def _alike(left: Numeric, right: Numeric) -> tuple[Value, Value]:
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return to_decimal(left), to_decimal(right)
    return left, right


def _arithmetic(symbol: str, left: Numeric, right: Numeric) -> Value:
    one, other = _alike(left, right)
    if symbol in ("/", "%") and not other:
        raise StepError("cannot divide by zero")
    if isinstance(one, Decimal):
        return decimals.fit(_OF_DECIMALS[symbol](one, other))
    if isinstance(one, float) or isinstance(other, float):
        # Worked out on the digits as they are written, so that 0.1 + 0.2 is 0.3.
        return in_range(
            float(_OF_DECIMALS[symbol](Decimal(repr(one + 0)), Decimal(repr(other + 0))))
        )
    return in_range(_OF_INTS_AND_FLOATS[symbol](one, other))
