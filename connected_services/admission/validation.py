"""Checking a value against a schema, with an error that names the argument and the expectation."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator

from connected_services import limits
from connected_services.nyxid.schemas import KEYWORD_SHAPES, enforced_part
from connected_services.text import one_line

_STANDARD = Draft202012Validator.VALIDATORS
_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters long",
    "maxLength": "at most {} characters long",
    "minItems": "a list of at least {} items",
    "maxItems": "a list of at most {} items",
}


def _unless_nullable(keyword: str) -> Callable[..., Iterator[ValidationError]]:
    def check(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if not (value is None and schema.get("nullable") is True):
            yield from _STANDARD[keyword](validator, rule, value, schema)

    return check


def _required(validator: Any, names: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, dict):
        for name in names:
            declared = schema.get("properties", {}).get(name)
            # OpenAPI requires a readOnly property in responses only.
            if name not in value and not (isinstance(declared, dict) and declared.get("readOnly")):
                yield ValidationError("required", path=[name])


def _additional(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    if not isinstance(value, dict):
        return
    for name in value:
        if name in schema.get("properties", {}):
            continue
        if rule is False:
            yield ValidationError("unknown", path=[name])
        else:
            yield from validator.descend(value[name], rule, path=name)


# A provider's `pattern` is never run here. Without it, and without whatever NyxID leaves out,
# the branches of a `oneOf` can overlap, so it is checked as `anyOf`.
_Validator = validators.create(
    meta_schema={},
    validators={
        **{keyword: _STANDARD[keyword] for keyword in KEYWORD_SHAPES},
        **{keyword: _unless_nullable(keyword) for keyword in ("type", "enum", "allOf", "anyOf")},
        "required": _required,
        "additionalProperties": _additional,
        "oneOf": _unless_nullable("anyOf"),
    },
    type_checker=Draft202012Validator.TYPE_CHECKER,
)


@dataclass(frozen=True)
class Mismatch:
    argument: str
    expected: str

    def __str__(self) -> str:
        return f"`{self.argument}` must be {self.expected}."


def find_mismatch(value: Any, schema: Any, name: str = "") -> Mismatch | None:
    return mismatch_with(validator_for(schema), value, name)


def validator_for(schema: Any) -> Validator:
    return _Validator(enforced_part(schema))


def mismatch_with(validator: Validator, value: Any, name: str = "") -> Mismatch | None:
    first = next(iter(validator.iter_errors(value)), None)
    if first is None:
        return None
    error = _most_telling(first)
    steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in error.absolute_path)
    argument = (name + steps).removeprefix(".") or "arguments"
    return Mismatch(
        one_line(argument, limits.MESSAGE_CHARS), one_line(_expected(error), limits.KIB)
    )


def _most_telling(error: Any) -> Any:
    """Where only one alternative is of the value's type, that is the one its author meant."""
    failures_by_branch: dict[int, list[Any]] = {}
    for cause in error.context:
        failures_by_branch.setdefault(cause.relative_schema_path[0], []).append(cause)
    meant = [
        failures[0]
        for failures in failures_by_branch.values()
        if not any(cause.validator == "type" and not cause.relative_path for cause in failures)
    ]
    return _most_telling(meant[0]) if len(meant) == 1 else error


def _expected(error: Any) -> str:
    rule = error.validator_value
    match error.validator:
        case "type":
            return "of type " + " or ".join(rule if isinstance(rule, list) else [rule])
        case "enum" if rule:
            return f"one of {json.dumps(rule, ensure_ascii=False)}"
        case "required":
            return "given"
        case "additionalProperties":
            known = ", ".join(error.schema.get("properties", {})) or "none"
            return f"left out (known here: {known})"
        case "anyOf" | "oneOf":
            options = dict.fromkeys(_branch(cause) for cause in error.context)
            return "one of several shapes: " + "; or ".join(options)
        case keyword if keyword in _BOUNDS:
            return _BOUNDS[keyword].format(rule)
    return "left out"


def _branch(cause: Any) -> str:
    where = ".".join(map(str, cause.relative_path))
    return f"with `{where}` {_expected(cause)}" if where else _expected(cause)
