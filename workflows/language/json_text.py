"""Reading and writing JSON without changing how its numbers are spelled."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from workflows.language import decimals, limits
from workflows.language.problems import StepError, quoted
from workflows.language.text import check_size


@dataclass(frozen=True, slots=True)
class Verbatim:
    """JSON text that is written out as it is."""

    text: str


@dataclass(frozen=True, slots=True)
class Number(Verbatim):
    pass


class InvalidJson(StepError):
    pass


_TOO_DEEP = f"is nested more than {limits.JSON_DEPTH} levels deep"
_PUNCTUATION = re.compile(r"[\s,:]*")
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)
_ESCAPED_FOR_HTML = re.compile(r"""\\u[0-9a-f]{4}|\\.|[<>&'+`\x7f]""")


def read(
    text: str, what: str, *, number: Callable[[str], Any] = Number, unique_keys: bool = False
) -> Any:
    try:
        value = json.loads(
            text,
            parse_int=number,
            parse_float=number,
            parse_constant=_refuse_constant,
            object_pairs_hook=_refuse_repeats if unique_keys else None,
        )
    except ValueError as error:
        raise InvalidJson(f"{what} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise InvalidJson(f"{what} {_TOO_DEEP}") from error
    if _depth(value) > limits.JSON_DEPTH:
        raise InvalidJson(f"{what} {_TOO_DEEP}")
    return value


def elements(text: str) -> list[str] | None:
    """Return the JSON text of each element of an array; None for any other text."""
    return list(_children(text)) if _holds(text, "[") else None


def is_container(text: str) -> bool:
    return _holds(text, "{") or _holds(text, "[")


def members(text: str, *, is_valid: bool = False) -> dict[str, str]:
    """Return the JSON text of each member of an object or, by its index, of an array."""
    opening = text.lstrip()[:1]
    if opening not in ("{", "[") or not (is_valid or _holds(text, opening)):
        return {}
    children = _children(text)
    if opening == "[":
        return {str(index): element for index, element in enumerate(children)}
    return {as_plain(key): value for key, value in zip(children, children, strict=True)}


def as_plain(json_value: str) -> str:
    """Unquote a JSON string. Any other JSON value is returned as it is written."""
    return str(json.loads(json_value)) if json_value.startswith('"') else json_value


def unquoted(text: str) -> str:
    """Return the text inside a JSON string, such as `json_extract` gives. Any other text stays."""
    try:
        return as_plain(text)
    except ValueError:
        return text


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def quote_for_html(text: str) -> str:
    """Quote a string with HTML characters escaped, as .NET does by default."""
    return _ESCAPED_FOR_HTML.sub(_escape_for_html, json.dumps(text))


def write(value: Any, *, indent: str = "", quote: Callable[[str], str] = quote) -> str:
    """Serialise a value. Raises StepError as soon as the text exceeds the size limit."""
    pieces: list[str] = []
    size = 0

    def add(piece: str) -> None:
        nonlocal size
        size += len(piece)
        check_size(size, "the JSON")
        pieces.append(piece)

    def add_value(value: Any, depth: int) -> None:
        if not isinstance(value, dict | list):
            add(quote(value) if isinstance(value, str) else _scalar(value))
            return
        if depth == limits.JSON_DEPTH:
            raise StepError(f"the value {_TOO_DEEP}, or contains itself")
        is_object = isinstance(value, dict)
        margin = "\n" + indent * depth if indent and value else ""
        add("{" if is_object else "[")
        for index, item in enumerate(value):
            add(f"{',' if index else ''}{margin}{indent}")
            if is_object:
                add(quote(item) + (": " if indent else ":"))
            add_value(value[item] if is_object else item, depth + 1)
        add(margin + ("}" if is_object else "]"))

    add_value(value, 0)
    return "".join(pieces)


def _scalar(value: Any) -> str:
    if isinstance(value, Verbatim):
        return value.text
    return (
        json.dumps(value)
        if value is None or isinstance(value, bool)
        else decimals.format_number(value)
    )


def _escape_for_html(match: re.Match[str]) -> str:
    found = match[0]
    if found.startswith("\\u"):
        return f"\\u{found[2:].upper()}"
    if found.startswith("\\") and found != '\\"':
        return found
    return f"\\u{ord(found[-1]):04X}"


def _holds(text: str, opening: str) -> bool:
    if not text.lstrip().startswith(opening):
        return False
    try:
        read(text.strip(), "the text", number=str)
    except InvalidJson:
        return False
    return True


def _children(text: str) -> Iterator[str]:
    """Yield the JSON text of each key and value in a valid array or object."""
    inside = text.strip()[1:-1]
    end = 0
    while (gap := _PUNCTUATION.match(inside, end)) and gap.end() < len(inside):
        _, end = _SKIPPER.raw_decode(inside, gap.end())
        yield inside[gap.end() : end]


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [
            child for item in level for child in (item.values() if isinstance(item, dict) else item)
        ]
    return depth


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {quoted(key)} is repeated")
        found[key] = value
    return found
