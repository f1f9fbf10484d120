"""Ops that pick a value out of JSON."""

from typing import Any

from workflows.language import json_text, limits
from workflows.language.parameters import Parameters, choice, first, listed
from workflows.language.problems import StepError, quoted
from workflows.language.transforms.lines import how_many
from workflows.language.transforms.moments import read_moment
from workflows.language.transforms.paths import INDENT, MISSING, Path, as_decimal, as_text


def json_extract(input: str, parameters: Parameters) -> str:
    names = listed(first(parameters, "field", "fields"))
    if len(names) > limits.PROJECTED_FIELDS:
        raise StepError(f"json_extract can keep at most {limits.PROJECTED_FIELDS} fields")
    value = _extract(input, parameters, [Path(name) for name in names])
    return json_text.write(value, indent=INDENT)


def json_parse(input: str, parameters: Parameters) -> str:
    if not (path := first(parameters, "path", "json_path")):
        raise StepError("json_parse needs a path")
    text = Path(path).require(json_text.read(input, "the input"), "json_parse path")
    if not isinstance(text, str):
        raise StepError(f"json_parse path {quoted(path)} does not hold a string")
    return json_text.write(json_text.read(text, f"the string at {quoted(path)}"), indent=INDENT)


def _extract(input: str, parameters: Parameters, fields: list[Path]) -> Any:
    path = Path(first(parameters, "path", "json_path"))
    value = path.require(json_text.read(input, "the input"), "json_extract path")
    if not isinstance(value, list):
        _require_somewhere(fields, [value])
        return _project(value, fields)
    _require_somewhere(fields, value)
    descending = choice(parameters, "order", ("asc", "desc")) == "desc"
    if sort_by := first(parameters, "sort_by"):
        key = Path(sort_by)
        _require_somewhere([key], value)
        value = sorted(value, key=lambda item: _rank(key.find(item)), reverse=descending)
    return [_project(item, fields) for item in value[: how_many(parameters)]]


def _require_somewhere(paths: list[Path], items: list[Any]) -> None:
    """Some items may lack a field. If all do, its name is wrong."""
    for path in paths if items else ():
        if all(path.find(item) is MISSING for item in items):
            raise StepError(f"the field {quoted(path.text)} was not found")


def _project(item: Any, fields: list[Path]) -> Any:
    if not fields:
        return item
    if not isinstance(item, dict):
        raise StepError("json_extract can only keep fields of an object")
    kept: dict[str, Any] = {}
    for field in fields:
        if field.segments and (value := field.find(item)) is not MISSING:
            _put(kept, field.segments, value)
    return kept


def _put(kept: dict[str, Any], segments: list[str], value: Any) -> None:
    for segment in segments[:-1]:
        # Copied, because an earlier field may have put part of the input here.
        held = kept.get(segment)
        kept[segment] = dict(held) if isinstance(held, dict) else {}
        kept = kept[segment]
    kept[segments[-1]] = value


def _rank(value: Any) -> tuple[int, Any]:
    """Missing values sort first, then booleans, numbers, times and text."""
    if value is MISSING:
        return 0, 0
    if isinstance(value, bool):
        return 1, value
    if (number := as_decimal(value)) is not None:
        return 2, number
    if isinstance(value, str) and (moment := read_moment(value)):
        return 3, moment
    return 4, as_text(value).upper()
