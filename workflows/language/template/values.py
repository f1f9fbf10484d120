"""A template's values, which are JSON's: their kinds, their members and their text.

Numbers come in Scriban's three kinds. A whole literal is an int, any other literal is a float, and
whatever comes from the input, `number` or `round` is a Decimal.
"""

from decimal import Decimal
from typing import Any, TypeVar

from workflows.language import decimals, json_text, limits
from workflows.language.problems import StepError, quoted
from workflows.language.text import TextBudget, joined, utf16_length

Value = Any
Numeric = int | float | Decimal
Binary = TypeVar("Binary", int, float)


class OwnList(list[Value]):
    """A list that the template made, and may change. The input's lists are read-only."""

    def add(self, value: Value) -> None:
        if len(self) >= limits.TEMPLATE_LIST_ITEMS:
            raise StepError(f"a list has more than {limits.TEMPLATE_LIST_ITEMS:,} items")
        self.append(value)


class OwnObject(dict[str, Value]):
    """An object that the template made, and may change. The input's objects are read-only."""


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


class Meter(TextBudget):
    """Limits the operations and the text that one rendering may use."""

    def __init__(self) -> None:
        super().__init__()
        self._operations = 0

    def tick(self, operations: int = 1) -> None:
        self._operations += operations
        if self._operations > limits.TEMPLATE_OPERATIONS:
            raise StepError(
                f"the template needs more than {limits.TEMPLATE_OPERATIONS:,} operations"
            )


def to_text(value: Value, meter: Meter) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return to_json(value, meter)
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else decimals.format_number(value)


def concatenate(meter: Meter, left: Value, right: Value) -> str:
    if left is None or right is None:
        raise StepError("null cannot be joined to a string. Give it a default with ??")
    return meter.spend(joined([to_text(left, meter), to_text(right, meter)], "", "a value"))


def to_json(value: Value, meter: Meter) -> str:
    text = json_text.write(value, quote=json_text.quote_for_html)
    # An upper bound on the values written, whose cost is far above that of copying their text.
    meter.tick(text.count(",") + text.count("[") + text.count("{") + text.count("\\"))
    return meter.spend(text)


def read_member(holder: Value, key: Value, meter: Meter) -> Value:
    """Return a member or an item. No Python attribute is ever looked up."""
    if isinstance(holder, dict):
        if (name := _name(key, meter)) not in holder:
            raise StepError(
                f"there is no member {quoted(name)}; get(object, key, default) allows that"
            )
        return holder[name]
    if isinstance(holder, list | str) and key == "size":
        return len(holder) if isinstance(holder, list) else _length(holder, meter)
    if isinstance(holder, list | str) and not isinstance(key, str):
        return holder[_position(holder, key)]
    raise StepError(f"{kind_of(holder)} has no member {quoted(to_text(key, meter))}")


def write_member(holder: Value, key: Value, value: Value, meter: Meter) -> None:
    if isinstance(holder, OwnObject):
        holder[_name(key, meter)] = value
    elif isinstance(holder, OwnList):
        holder[_position(holder, key)] = value
    else:
        raise StepError("only an object or a list that the template made can be changed")


def _name(key: Value, meter: Meter) -> str:
    if key is None:
        raise StepError("a key cannot be null")
    return meter.spend(to_text(key, meter))


def _length(text: str, meter: Meter) -> int:
    return utf16_length(text if text.isascii() else meter.spend(text))


def _position(items: list[Value] | str, key: Value) -> int:
    index = to_whole(key, "an index")
    if not -len(items) <= index < len(items):
        raise StepError(f"the index {index} is outside {kind_of(items)} of size {len(items)}")
    return index
