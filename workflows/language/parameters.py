"""Reading numbers, lists and separators out of parameters, which are all strings."""

import re
from collections.abc import Mapping

from workflows.language import json_text, limits
from workflows.language.items import SEPARATOR, Element, Joined
from workflows.language.problems import ParameterError, StepError, quoted
from workflows.language.text import is_name

Parameters = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_IN_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_STARTS_AS_AN_ARRAY = re.compile(r'\[\s*["{]')
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}


def first(parameters: Parameters, *names: str) -> str:
    """Return the first of these parameters that is not blank, trimmed."""
    return next(filter(None, (parameters.get(name, "").strip() for name in names)), "")


def integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text.strip()) else None


def whole_number(
    parameters: Parameters, *names: str, least: int = 1, most: int | None = None
) -> int | None:
    """Parse the first of these parameters that is given. Returns None if none is."""
    for name in filter(lambda name: first(parameters, name), names):
        number = integer(parameters[name])
        if number is None or number < least or (most is not None and number > most):
            bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
            problem = f"must be a whole number {bounds}, not {quoted(parameters[name])}"
            raise ParameterError(name, problem)
        return number
    return None


def choice(parameters: Parameters, name: str, choices: tuple[str, ...]) -> str:
    """Return the parameter in lower case, or the first choice if it is blank."""
    word = first(parameters, name).lower() or choices[0]
    if word not in choices:
        raise ParameterError(name, f"must be one of {', '.join(choices)}, not {quoted(word)}")
    return word


def name_in(parameters: Parameters, *names: str) -> str:
    """Return the first of these parameters that is given, which must be a valid name."""
    name = first(parameters, *names)
    if name and not is_name(name):
        raise StepError(f"{names[0]} must be at most {limits.NAME_CHARS} printable characters")
    return name


def separator(parameters: Parameters, *names: str, default: str) -> str:
    written = next(filter(None, map(parameters.get, names)), "")
    return re.sub(r"\\[nrt]", lambda match: _ESCAPES[match[0]], _unquoted(written)) or default


def listed(text: str) -> list[str]:
    """Return the items of a JSON array, or of a list with commas, semicolons or newlines."""
    if isinstance(text, Joined) or SEPARATOR in text:
        return split(text, SEPARATOR)
    if (items := array_items(text)) is not None:
        return items
    _refuse_other_json(text.strip())
    if text.lstrip().startswith('{"'):
        raise StepError("an object is not a list")
    inside = found[1] if (found := _IN_BRACKETS.fullmatch(text.strip())) else text
    return [_unquoted(item) for item in map(str.strip, re.split(r"[,;\n]", inside)) if item]


def split(text: str, delimiter: str, *, keeps_blanks: bool = False) -> list[str]:
    """Return the items of a JSON array, or else the text cut at the delimiter."""
    if isinstance(text, Joined):
        if delimiter == SEPARATOR:
            return list(text.items)
        return [
            piece
            for item in text.items
            for piece in split(item, delimiter, keeps_blanks=keeps_blanks)
        ]
    if (items := array_items(text)) is not None:
        return items
    pieces = [piece for piece in map(str.strip, text.split(delimiter)) if piece or keeps_blanks]
    # A delimiter at the very end closes the last item, and starts no other.
    if pieces and not pieces[-1]:
        pieces.pop()
    if len(pieces) == 1:
        _refuse_other_json(pieces[0])
    return pieces


def _refuse_other_json(text: str) -> None:
    # Otherwise null, or a truncated array, would be taken for a single item.
    if text == "null":
        raise StepError("the list is null")
    if _STARTS_AS_AN_ARRAY.match(text):
        json_text.read(text, "the list", number=str)


def array_items(text: str) -> list[str] | None:
    """Return the elements of a JSON array, and None for any other text."""
    elements = json_text.elements(text)
    if elements and "null" in elements:
        raise StepError(f"item {elements.index('null')} of the list is null")
    return None if elements is None else list(map(Element, elements))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
