"""The functions of ${...} expressions. A value that one cannot use fails the step."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal, Inexact
from functools import partial, reduce

from workflows.language import dates, decimals, json_text, limits
from workflows.language.problems import StepError, did_you_mean, quoted
from workflows.language.text import joined, utf16_length
from workflows.language.variables import NoValue, Unset

# Calling one evaluates it, so an argument that is not needed may have no value.
Argument = Callable[[], str]
Arguments = Sequence[Argument]

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)
# Such as the postcode 01234, or the commit 0e1234.
_ID_NOT_NUMBER = re.compile(r"\s*0[0-9eE]")
_CONDITIONS = {"true": True, "1": True, "false": False, "0": False}
# Other text counts as true. These read as false, so they fail the step instead.
_READS_AS_FALSE = frozenset({"no", "n", "off", "null", "none", "[]", "{}"})


@dataclass(frozen=True)
class Function:
    run: Callable[[Arguments], str]
    least: int = 1
    most: int | None = 1
    # The positions of the arguments that may name what has no value.
    optional: tuple[int, ...] = ()
    # By position, what raises StepError for an argument that is written out and cannot be used.
    readers: Mapping[int, Callable[[str], object]] = field(default_factory=dict)


def function_names() -> list[str]:
    return list(_FUNCTIONS)


def function_for(name: str, argument_count: int) -> Function:
    if (function := _FUNCTIONS.get(name)) is None:
        hint = did_you_mean(name, _FUNCTIONS)
        raise StepError(f"there is no function {quoted(name)}. {hint}".rstrip(". "))
    if not function.least <= argument_count <= (function.most or argument_count):
        wanted = f"{function.least}{'' if function.most else ' or more'}"
        raise StepError(f"{name}() takes {wanted} argument(s), not {argument_count}")
    return function


def as_number(text: str) -> Decimal | None:
    text = text.strip()
    return Decimal(text) if len(text) <= limits.NUMBER_CHARS and _NUMBER.fullmatch(text) else None


def as_condition(text: str) -> bool:
    """Parse true, false, 1 or 0. Any other text raises StepError."""
    if (value := _CONDITIONS.get(text.strip().lower())) is None:
        raise StepError(f"the condition must give true, false, 1 or 0, and gave {quoted(text)}")
    return value


def _is_true(argument: Argument) -> bool:
    word = json_text.unquoted(argument().strip()).strip().lower()
    if word in _READS_AS_FALSE:
        raise StepError(f"{quoted(word)} is neither true nor false; compare it with eq()")
    return word not in ("", "false") and as_number(word) != 0


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _or_blank(argument: Argument) -> str:
    try:
        return "" if isinstance(value := argument(), Unset) else value
    except NoValue:
        return ""


def _default(arguments: Arguments) -> str:
    value = _or_blank(arguments[0])
    return value if value.strip() else arguments[1]()


def _numbers(name: str, arguments: Arguments) -> list[Decimal]:
    numbers = []
    for argument in arguments:
        if (number := as_number(text := argument())) is None:
            raise StepError(f"{name}() needs numbers, and was given {quoted(text)}")
        numbers.append(number)
    return numbers


def _arithmetic(name: str, combine: Callable[..., Decimal], arguments: Arguments) -> str:
    numbers = _numbers(name, arguments)
    if name == "sub" and len(numbers) == 1:
        numbers.insert(0, Decimal(0))
    exact = Context(prec=limits.NUMBER_CHARS, Emax=limits.NUMBER_CHARS, Emin=0, traps=[Inexact])
    try:
        return decimals.format_number(exact.normalize(reduce(partial(combine, exact), numbers)))
    except Inexact as error:
        raise StepError(f"{name}() gives more than {limits.NUMBER_CHARS} digits") from error


def _divide(exact: Context, dividend: Decimal, divisor: Decimal) -> Decimal:
    """Divide, and round to the dividend's digits plus the supported decimal places."""
    if not divisor:
        raise StepError("cannot divide by zero")
    digits = len(dividend.as_tuple().digits) + limits.DECIMAL_PLACES - 1
    return Context(prec=digits).divide(dividend, divisor)


def _compare(name: str, compare: Callable[[Decimal, Decimal], bool], arguments: Arguments) -> str:
    return _flag(compare(*_numbers(name, arguments)))


def _eq(arguments: Arguments) -> str:
    one, other = (argument() for argument in arguments)
    number = None if _ID_NOT_NUMBER.match(one) or _ID_NOT_NUMBER.match(other) else as_number(one)
    return _flag(one == other or (number is not None and number == as_number(other)))


def _of_text(convert: Callable[[str], str]) -> Function:
    return Function(lambda arguments: convert(arguments[0]()))


def _of_dates(run: Callable[..., str], *readers: Callable[[str], object]) -> Function:
    def call(arguments: Arguments) -> str:
        return run(*(argument() for argument in arguments))

    return Function(call, len(readers), len(readers), readers=dict(enumerate(readers)))


_FUNCTIONS = {
    "if": Function(lambda a: a[1]() if _is_true(a[0]) else a[2](), 3, 3, optional=(1, 2)),
    "not": Function(lambda a: _flag(not _is_true(a[0]))),
    "and": Function(lambda a: _flag(all(map(_is_true, a))), 2, None),
    "or": Function(lambda a: _flag(any(map(_is_true, a))), 2, None),
    "default": Function(_default, 2, 2, optional=(0,)),
    "isblank": Function(lambda a: _flag(not _or_blank(a[0]).strip()), optional=(0,)),
    "concat": Function(lambda a: joined([each() for each in a], "", "concat's result"), 1, None),
    "upper": _of_text(str.upper),
    "lower": _of_text(str.lower),
    "trim": _of_text(str.strip),
    "length": _of_text(lambda text: str(utf16_length(text))),
    "json": _of_text(lambda text: json_text.quote(text)[1:-1]),
    "add": Function(partial(_arithmetic, "add", Context.add), 1, None),
    "sub": Function(partial(_arithmetic, "sub", Context.subtract), 1, None),
    "mul": Function(partial(_arithmetic, "mul", Context.multiply), 1, None),
    "div": Function(partial(_arithmetic, "div", _divide), 2, None),
    "eq": Function(_eq, 2, 2),
    "lt": Function(partial(_compare, "lt", operator.lt), 2, 2),
    "lte": Function(partial(_compare, "lte", operator.le), 2, 2),
    "gt": Function(partial(_compare, "gt", operator.gt), 2, 2),
    "gte": Function(partial(_compare, "gte", operator.ge), 2, 2),
    "date": _of_dates(dates.day_of, dates.read),
    "date_add": _of_dates(dates.add, dates.read, dates.whole_amount, dates.seconds_in),
    "date_diff": _of_dates(dates.difference, dates.read, dates.read, dates.seconds_in),
}
