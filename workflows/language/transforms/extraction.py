"""Ops that pick a value out of JSON."""

from typing import Any

from workflows.language import json_text, limits
from workflows.language.parameters import Parameters, choice, first, listed
from workflows.language.problems import ParameterError, StepError, quoted
from workflows.language.transforms.lines import how_many
from workflows.language.transforms.values import (
    INDENT,
    MISSING,
    Path,
    as_decimal,
    as_text,
    read_time,
)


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
        raise StepError(f"json_parse path {quoted(path)} is not a string")
    return json_text.write(json_text.read(text, f"the string at {quoted(path)}"), indent=INDENT)


def _extract(input: str, parameters: Parameters, fields: list[Path]) -> Any:
    path = Path(first(parameters, "path", "json_path"))
    value = path.require(json_text.read(input, "the input"), "json_extract path")
    sort_by, order = first(parameters, "sort_by"), choice(parameters, "order", ("asc", "desc"))
    if first(parameters, "order") and not sort_by:
        raise ParameterError("order", "needs sort_by")
    if not isinstance(value, list):
        if sort_by:
            raise StepError("sort_by needs a list; give its path")
        _require_somewhere(fields, [value])
        return _project(value, fields)
    _require_somewhere(fields, value)
    if sort_by:
        value = _sorted(value, Path(sort_by), descending=order == "desc")
    return [_project(item, fields) for item in value[: how_many(parameters)]]


def _sorted(items: list[Any], key: Path, *, descending: bool) -> list[Any]:
    """Sort the items by a key. Items without a value come last in either order."""
    _require_somewhere([key], items)
    found = [(key.find(item), item) for item in items]
    ranked = [(_rank(value), item) for value, item in found if value not in (MISSING, None)]
    if len(kinds := {kind for (kind, _), _ in ranked}) > 1:
        raise StepError(
            f"{quoted(key.text)} cannot be sorted: it mixes {' and '.join(sorted(kinds))}"
        )
    ranked.sort(key=lambda each: each[0], reverse=descending)
    return [item for _, item in ranked] + [
        item for value, item in found if value in (MISSING, None)
    ]


def _require_somewhere(paths: list[Path], items: list[Any]) -> None:
    """Raise StepError for a path that no item has, since its name is then probably wrong."""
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


def _rank(value: Any) -> tuple[str, Any]:
    if isinstance(value, bool):
        return "booleans", value
    if (number := as_decimal(value)) is not None:
        return "numbers", number
    if isinstance(value, str) and (moment := read_time(value)):
        return "times", moment
    return "text", as_text(value).upper()
