"""The functions that a template can call."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from workflows.language import decimals
from workflows.language.problems import StepError, one_of, quoted
from workflows.language.template.values import (
    Meter,
    OwnList,
    Value,
    concatenate,
    is_number,
    kind_of,
    to_decimal,
    to_json,
    to_text,
    to_whole,
)
from workflows.language.text import utf16

_EPOCH = datetime.date(1970, 1, 1)
_DAY_MS = 86_400_000
# In 1973. Less than this is more likely to be seconds, or a date such as 20270101.
_FIRST_LIKELY_MS = 10**11
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
        r"(?P<year>\d{4})/(?P<month>\d\d?)/(?P<day>\d\d?)",
        r"(?P<day>\d\d?)/(?P<month>\d\d?)/(?P<year>\d{4}|\d\d)",
    )
]


def call(name: str, arguments: list[Value], meter: Meter) -> Value:
    check_call(name, len(arguments))
    return _FUNCTIONS[name][1](meter, *arguments)


def check_call(name: str, arguments: int) -> None:
    if name not in _FUNCTIONS:
        raise StepError(f"there is no function {quoted(name)}. {one_of(name, _FUNCTIONS)}")
    if arguments != len(parameters := _FUNCTIONS[name][0]):
        raise StepError(f"{name} is called as {name}({', '.join(parameters)})")


def _get(meter: Meter, holder: Value, key: Value, default: Value) -> Value:
    if not isinstance(holder, dict) or not isinstance(key, str):
        raise StepError(
            f"get needs an object and a string, not {kind_of(holder)} and {kind_of(key)}"
        )
    return holder.get(meter.spend(key), default)


def _number(meter: Meter, value: Value) -> Decimal:
    if is_number(value):
        return to_decimal(value)
    if not isinstance(value, str):
        raise StepError(f"{kind_of(value)} is not a number")
    if (number := decimals.read(meter.spend(value))) is None:
        # Authors pass a message here to abort, so the error repeats it.
        raise StepError(f"{quoted(value)} is not a number")
    return decimals.fit(number)


def _round(meter: Meter, value: Value, digits: Value) -> Decimal:
    return decimals.rounded(_number(meter, value), to_whole(_number(meter, digits), "digits"))


def _append(meter: Meter, items: Value, value: Value) -> OwnList:
    if not isinstance(items, OwnList):
        raise StepError("append needs a list that the template made")
    items.add(value)
    return items


def _keys(meter: Meter, holder: Value) -> list[str]:
    if not isinstance(holder, dict):
        raise StepError(f"keys needs an object, not {kind_of(holder)}")
    meter.tick(len(holder))
    return sorted(map(meter.spend, holder), key=utf16)


def _date(meter: Meter, value: Value) -> str:
    with suppress(ValueError, OverflowError):
        if is_number(value) and not 0 < value < _FIRST_LIKELY_MS:
            days = to_whole(value, "a time in milliseconds") // _DAY_MS
            return (_EPOCH + datetime.timedelta(days)).isoformat()
        text = meter.spend(to_text(value, meter)).strip()
        for found in filter(None, (pattern.fullmatch(text) for pattern in _DATES)):
            year = int(found["year"]) + (2000 if len(found["year"]) == 2 else 0)
            return datetime.date(year, int(found["month"]), int(found["day"])).isoformat()
    raise StepError(
        f"{quoted(to_text(value, meter))} is not a date; "
        "use yyyy-MM-dd, yyyy/M/d, d/M/yyyy, d/M/yy or Unix milliseconds"
    )


_FUNCTIONS: dict[str, tuple[tuple[str, ...], Callable[..., Value]]] = {
    "json": (("value",), lambda meter, value: to_json(value, meter)),
    "concat": (("a", "b"), concatenate),
    "get": (("object", "key", "default"), _get),
    "number": (("value",), _number),
    "round": (("value", "digits"), _round),
    "append": (("list", "value"), _append),
    "keys": (("object",), _keys),
    "date": (("value",), _date),
}
