"""The functions that a JMESPath expression may call: the standard ones, bounded and exact."""

import math
from contextlib import suppress
from decimal import Context, Decimal, Inexact
from functools import reduce
from typing import Any

from jmespath import functions
from jmespath.functions import signature

from connected_services import limits
from foundation.numbers import ExactNumber, as_decimal, from_decimal, is_number, parse_fraction
from foundation.text import compact_json, json_fits

# jmespath knows a value's type by the name of its class.
functions.TYPES_MAP[ExactNumber.__name__] = "number"
functions.REVERSE_TYPES_MAP["number"] += (ExactNumber.__name__,)

_TEXT_TOO_LONG = f"it builds a text of more than {limits.RESPONSE_BYTES} bytes"


class Functions(functions.Functions):
    @signature({"types": ["string"]}, {"types": ["number"]}, {"types": ["number"]})
    def _func_substring(self, text: str, start: float, end: float) -> str:
        # JMESPath cannot slice a string, and a long text must be readable in parts.
        return text[int(start) : int(end)]

    @signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, texts: list[str]) -> str:
        if sum(map(len, texts)) + len(separator) * (len(texts) - 1) > limits.RESPONSE_BYTES:
            raise ValueError(_TEXT_TOO_LONG)
        return separator.join(texts)

    @signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if not json_fits(value, limits.RESPONSE_BYTES):
            raise ValueError(_TEXT_TOO_LONG)
        return compact_json(value).decode()

    @signature({"types": []})
    def _func_to_number(self, value: Any) -> float | None:
        if not isinstance(value, str):
            return value if is_number(value) else None
        with suppress(ValueError):
            return int(value)
        with suppress(ValueError, ArithmeticError):
            return parse_fraction(str(Decimal(value)))
        return None

    @signature({"types": ["number"]})
    def _func_abs(self, number: float) -> float:
        return from_decimal(as_decimal(number).copy_abs())

    @signature({"types": ["number"]})
    def _func_ceil(self, number: float) -> int:
        return math.ceil(as_decimal(number))

    @signature({"types": ["number"]})
    def _func_floor(self, number: float) -> int:
        return math.floor(as_decimal(number))

    @signature({"types": ["array-number"]})
    def _func_sum(self, numbers: list[float]) -> float:
        return from_decimal(_total(numbers))

    @signature({"types": ["array-number"]})
    def _func_avg(self, numbers: list[float]) -> float | None:
        if not numbers:
            return None
        total = _total(numbers)
        # A quotient may never end. This one has a double's digits beyond those of the total.
        context = Context(prec=len(total.as_tuple().digits) + 17)
        return from_decimal(context.divide(total, len(numbers)))


def _total(numbers: list[float]) -> Decimal:
    exact = Context(prec=limits.SUM_DIGITS, traps=[Inexact])
    try:
        return reduce(exact.add, map(as_decimal, numbers), Decimal(0))
    except Inexact as error:
        raise ValueError(f"its sum has more than {limits.SUM_DIGITS} digits") from error
