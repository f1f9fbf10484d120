"""The values of a template: JSON's, and nothing else of Python's.

Numbers come in Scriban's three kinds. A whole literal is an int, any other literal is a float, and
whatever comes from the input, `number` or `round` is a Decimal.
"""

from decimal import Decimal
from typing import Any, TypeVar

from workflows.language import decimals, limits
from workflows.language.problems import StepError, quoted

Value = Any
Numeric = int | float | Decimal
Binary = TypeVar("Binary", int, float)


class OwnList(list[Value]):
    """Made by the template, which may change it. The input's lists are read-only."""

    def add(self, value: Value) -> None:
        if len(self) >= limits.TEMPLATE_LIST_ITEMS:
            raise StepError(f"a list has more than {limits.TEMPLATE_LIST_ITEMS:,} items")
        self.append(value)


class OwnObject(dict[str, Value]):
    """Made by the template, which may change it. The input's objects are read-only."""


def is_true(value: Value) -> bool:
    return value is not None and value is not False


def is_number(value: Value) -> bool:
    return type(value) in (int, float, Decimal)


def kind_of(value: Value) -> str:
    kinds = {bool: "a boolean", str: "a string", list: "a list", dict: "an object"}
    other = "null" if value is None else "a number"
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), other)


def read_number(text: str) -> Decimal:
    if decimals.is_short(text):
        return Decimal(text)
    if (number := decimals.read(text)) is None:
        raise StepError(f"the number {quoted(text)} is outside the supported range")
    return decimals.fit(number)


def in_range(number: Binary) -> Binary:
    if abs(number) >= limits.DECIMAL_MAGNITUDE:
        raise StepError(decimals.OUT_OF_RANGE)
    return number


def to_decimal(number: Numeric) -> Decimal:
    # Fifteen digits is what a float can promise, so 0.1 becomes exactly 0.1.
    return decimals.fit(Decimal(f"{number:.15g}")) if isinstance(number, float) else Decimal(number)


def to_whole(value: Value, what: str) -> int:
    if not is_number(value) or value != int(value):
        raise StepError(f"{what} must be a whole number")
    return int(value)
