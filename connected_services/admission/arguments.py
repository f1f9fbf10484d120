"""Converts a caller's values to request text, and refuses those that cannot be converted."""

from collections.abc import Iterator
from typing import Any

from connected_services import limits
from connected_services.request_bodies import FILE
from foundation.numbers import as_decimal
from foundation.refusals import InvalidArguments, Refusal
from foundation.text import json_text, one_line

BODY_INVALID = "NYXID_OPERATION_BODY_INVALID"


def bad_argument(code: str, argument: str, problem: str, **details: Any) -> Refusal:
    argument = one_line(argument, limits.MESSAGE_CHARS)
    return InvalidArguments(
        code,
        f"`{argument}` {problem}.",
        "Correct this argument and call again. Nothing was sent.",
        argument=argument,
        **details,
    )


def as_text(value: Any, argument: str, code: str) -> str:
    if isinstance(value, str):
        return value
    # 2.0 is how some languages write 2, while 2.00 is an amount.
    if type(value) is float and value.is_integer():
        value = int(as_decimal(value))
    if isinstance(value, bool | int | float):
        return json_text(value)
    raise bad_argument(code, argument, "must be a string, a number or a boolean")


def is_file(value: Any) -> bool:
    return isinstance(value, dict) and FILE in value


def bracketed(name: str, value: Any, *, brackets_lists: bool) -> Iterator[tuple[str, Any]]:
    """Flatten a value into form fields, with names such as `items[0][price]`.

    Null is left out. An empty list or object is yielded unchanged, since a form cannot encode it.
    """
    if _has_members(value) and isinstance(value, dict):
        for key, item in value.items():
            yield from bracketed(f"{name}[{key}]", item, brackets_lists=brackets_lists)
    elif _has_members(value):
        is_flat = not any(map(_is_container, value))
        repeated = f"{name}[]" if brackets_lists and not name.endswith("[]") else name
        for index, item in enumerate(value):
            item_name = repeated if is_flat else f"{name.removesuffix('[]')}[{index}]"
            yield from bracketed(item_name, item, brackets_lists=brackets_lists)
    elif value is not None:
        yield name, value


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list) and not is_file(value)


def _has_members(value: Any) -> bool:
    return _is_container(value) and bool(value)
