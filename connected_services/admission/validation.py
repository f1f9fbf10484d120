"""Checking a value against a schema, with an error that names the argument and the expectation."""

import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator

from connected_services import limits
from connected_services.nyxid.schemas import KEYWORD_SHAPES, enforced_part
from foundation.limits import KIB
from foundation.text import json_text, one_line, parse_json

_OF_TYPE = "of type "
_STANDARD = Draft202012Validator.VALIDATORS
_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters long",
    "maxLength": "at most {} characters long",
    "minItems": "a list of at least {} items",
    "maxItems": "a list of at most {} items",
}


# As many alternatives as a message has room for.
_BRANCHES_EXPLAINED = 32
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

_Keyword = Callable[..., Iterable[ValidationError]]
# No sign, space or leading zero that the number would not have. Its size is one a double can hold.
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")


class _OutOfTime(Exception):
    pass


def _keywords_before_deadline(schema: Any) -> Any:
    """Return the schema's keywords, or raise `_OutOfTime` once the deadline has passed."""
    # Validation can cost the value's size times the schema's, and both can be huge.
    if time.thread_time() > _deadline.get():
        raise _OutOfTime
    return schema.items()


def _unless_nullable(keyword: _Keyword) -> _Keyword:
    def check(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if not (value is None and schema.get("nullable") is True):
            yield from keyword(validator, rule, value, schema)

    return check


def _any_of(validator: Any, branches: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    # jsonschema's `anyOf` keeps every error of every branch, each with a copy of the value.
    if all(next(validator.descend(value, branch), None) for branch in branches):
        yield ValidationError("no branch")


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
        **{keyword: _unless_nullable(_STANDARD[keyword]) for keyword in ("type", "enum", "allOf")},
        **dict.fromkeys(("anyOf", "oneOf"), _unless_nullable(_any_of)),
        "required": _required,
        "additionalProperties": _additional,
    },
    type_checker=Draft202012Validator.TYPE_CHECKER,
    applicable_validators=_keywords_before_deadline,
)


@dataclass(frozen=True)
class Mismatch:
    argument: str
    expected: str

    @property
    def is_of_type(self) -> bool:
        return self.expected.startswith(_OF_TYPE)

    def __str__(self) -> str:
        return f"`{self.argument}` must be {self.expected}."


def find_mismatch(value: Any, schema: Any, name: str = "") -> Mismatch | None:
    return mismatch_with(validator_for(schema), value, name)


def validator_for(schema: Any) -> Validator:
    return _Validator(enforced_part(schema))


def mismatch_with(validator: Validator, value: Any, name: str = "") -> Mismatch | None:
    begun = _deadline.set(time.thread_time() + limits.VALIDATION_SECONDS)
    try:
        first = next(iter(validator.iter_errors(value)), None)
        error = first and _most_specific_error(validator, first)
    except _OutOfTime:
        expected = f"small enough to check against its schema in {limits.VALIDATION_SECONDS} s"
        return Mismatch(name or "arguments", expected)
    finally:
        _deadline.reset(begun)
    if error is None:
        return None
    steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in error.absolute_path)
    argument = (name + steps).removeprefix(".") or "arguments"
    return Mismatch(one_line(argument, limits.MESSAGE_CHARS), one_line(_expected(error), KIB))


def _most_specific_error(validator: Any, error: Any) -> Any:
    """Descend into the only alternative that has the value's type, if there is exactly one."""
    if error.validator not in ("anyOf", "oneOf"):
        return error
    branches = error.validator_value[:_BRANCHES_EXPLAINED]
    # A wrong type is a branch's first error, because `type` is the first keyword enforced.
    error.context = [next(validator.descend(error.instance, branch)) for branch in branches]
    meant = [cause for cause in error.context if cause.validator != "type" or cause.relative_path]
    if len(meant) == 1 and len(branches) == len(error.validator_value):
        meant[0].parent, error.context = error, []
        return _most_specific_error(validator, meant[0])
    return error


def _expected(error: Any) -> str:
    rule = error.validator_value
    match error.validator:
        case "type":
            return _OF_TYPE + " or ".join(rule if isinstance(rule, list) else [rule])
        case "enum" if rule:
            return f"one of {json.dumps(rule, ensure_ascii=False)}"
        case "required":
            return "given"
        case "additionalProperties":
            known = ", ".join(error.schema.get("properties", {})) or "none"
            return f"left out (known here: {known})"
        case "anyOf" | "oneOf":
            options = dict.fromkeys(_branch(cause) for cause in error.context)
            return f"one of several shapes: {'; or '.join(options)}".removesuffix(": ")
        case keyword if keyword in _BOUNDS:
            return _BOUNDS[keyword].format(rule)
    return "left out"


def _branch(cause: Any) -> str:
    where = ".".join(map(str, cause.relative_path))
    return f"with `{where}` {_expected(cause)}" if where else _expected(cause)


def coerce(value: Any, schema: Any, argument: str) -> Any | Mismatch:
    """Return the value as it is, or with its scalars coerced: on the wire, "20" equals 20."""
    validator, found = validator_for(schema), []
    for read in (_as_given, _as_literal, _as_string):
        reading = _each_scalar(value, read)
        if (mismatch := mismatch_with(validator, reading, argument)) is None:
            return reading
        found.append(mismatch)
    # For "500" and an integer of at most 100, report "too large" rather than "wrong type".
    return next((each for each in found if not each.is_of_type), found[0])


def _each_scalar(value: Any, read: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {name: _each_scalar(item, read) for name, item in value.items()}
    return [_each_scalar(item, read) for item in value] if isinstance(value, list) else read(value)


def _as_given(value: Any) -> Any:
    return value


def _as_literal(value: Any) -> Any:
    return parse_json(value) if isinstance(value, str) and _LITERAL.fullmatch(value) else value


def _as_string(value: Any) -> Any:
    return json_text(value) if isinstance(value, int | float) else value
