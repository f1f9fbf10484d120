"""JSON numbers that keep every digit."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any


def _exactly(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def method(self: float, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        return compare(as_decimal(self), as_decimal(other))

    return method


class ExactNumber(float):
    """A number that a float would write differently, such as 10.50 or 1.000000000000000001.

    It is a float, so that a timeout or a temperature can be one. `text.compact_json` writes its
    digits; `json.dumps` would round it.
    """

    __slots__ = ("decimal", "text")

    def __init__(self, text: str) -> None:
        self.text, self.decimal = text, Decimal(text)

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactNumber, (self.text,)

    def is_integer(self) -> bool:
        return self.decimal == self.decimal.to_integral_value()

    __hash__ = float.__hash__
    __eq__, __ne__ = _exactly(operator.eq), _exactly(operator.ne)
    __lt__, __le__ = _exactly(operator.lt), _exactly(operator.le)
    __gt__, __ge__ = _exactly(operator.gt), _exactly(operator.ge)


def parse_fraction(text: str) -> float:
    """Parse a JSON number that has a fraction or an exponent, keeping every digit."""
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text[:32]} is not a finite number")
    try:
        return value if repr(value) == text else ExactNumber(text)
    except InvalidOperation as error:
        raise ValueError(f"the exponent of {text[:32]} is out of range") from error


def is_number(value: Any) -> bool:
    return type(value) in (int, float, ExactNumber)


def as_decimal(number: float) -> Decimal:
    """Return the decimal as it was written, not the nearest binary fraction."""
    if isinstance(number, ExactNumber):
        return number.decimal
    return Decimal(repr(number) if isinstance(number, float) else number)


def from_decimal(number: Decimal) -> float:
    return int(number) if number.as_tuple().exponent == 0 else parse_fraction(str(number))
