"""Exact decimals that keep their scale: 1.50 + 1 is 2.50."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

from workflows.language import limits
from workflows.language.problems import StepError

# Wide enough that a product of two decimals is exact until `fit` rounds it.
EXACT = Context(prec=64)
OUT_OF_RANGE = "a number is outside the supported range, about -7.9e28 to 7.9e28"
_NUMBER = re.compile(
    r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,4})?",
    re.ASCII,
)


def read(text: str) -> Decimal | None:
    """Parse a number, or return None. Commas may only group digits: 1,5 is not 15."""
    text = text.strip()
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if len(text) > limits.NUMBER_CHARS or not _NUMBER.fullmatch(text):
        return None
    return Decimal(text.replace(",", ""))


def is_short(spelling: str) -> bool:
    """Return whether a number's text is short enough to need no rounding."""
    return len(spelling) <= limits.DECIMAL_PLACES and "E" not in spelling.upper()


def fit(number: Decimal) -> Decimal:
    """Round a number to the supported precision. Raises StepError if it is out of range."""
    if is_short(str(number)):
        return number
    if number.copy_abs() < limits.DECIMAL_MAGNITUDE:
        for places in range(min(_places(number), limits.DECIMAL_PLACES), -1, -1):
            fitted = EXACT.quantize(number, _unit(places))
            if EXACT.scaleb(fitted, places).copy_abs() < limits.DECIMAL_MAGNITUDE:
                return fitted
    raise StepError(OUT_OF_RANGE)


def divide(dividend: Decimal, divisor: Decimal) -> Decimal:
    if not divisor:
        raise StepError("cannot divide by zero")
    return EXACT.divide(dividend, divisor)


def rounded(number: Decimal, places: int) -> Decimal:
    """Round half away from zero, without padding."""
    if not 0 <= places <= limits.DECIMAL_PLACES:
        raise StepError(f"can only round to between 0 and {limits.DECIMAL_PLACES} places")
    if _places(number) <= places:
        return number
    return number.quantize(_unit(places), ROUND_HALF_UP, EXACT)


def format_number(number: int | float | Decimal) -> str:
    """Format a number without an exponent, and never as minus zero."""
    exact = EXACT.normalize(Decimal(repr(number))) if isinstance(number, float) else Decimal(number)
    return f"{exact or exact.copy_abs():f}"


def _places(number: Decimal) -> int:
    return max(0, -int(number.as_tuple().exponent))


def _unit(places: int) -> Decimal:
    return Decimal((0, (1,), -places))
