"""The arguments of a nyxid_proxy call as the author wrote them, before any expansion."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from workflows.language import json_text, limits
from workflows.language.expressions import has_expression, unescaped
from workflows.language.filling import with_bare_values_as_null
from workflows.language.model import Step
from workflows.language.parameters import first
from workflows.language.places import Place
from workflows.language.problems import (
    ARGUMENT_INVALID,
    MIGRATION_REQUIRED,
    Problem,
    one_of,
    quoted,
)
from workflows.language.selectors import names_a_credential
from workflows.language.text import well_formed

_MAPPINGS = ("path_params", "query", "headers")
KEYS = (*_MAPPINGS, "body", "response_mode")
_ROUTE_KEYS = (
    "service",
    "service_id",
    "user_service_id",
    "slug",
    "service_slug_snapshot",
    "operation_id",
    "endpoint_id",
    "method",
    "http_method",
    "path",
    "path_template",
    "schema",
    "contract_digest",
    "source_stamp",
)


@dataclass(frozen=True)
class Input:
    name: str
    text: str
    is_fixed: bool


def written_arguments(step: Step) -> str | None:
    return first(step.parameters, "arguments", "args") or None


def place_of_arguments(step: Step) -> Place:
    return step.place("parameters.arguments", "parameters.args")


def read_arguments(text: str) -> dict[str, Any]:
    arguments = json_text.read(text, "arguments", unique_keys=True)
    if not isinstance(arguments, dict):
        raise json_text.InvalidJson("arguments is not a JSON object")
    return arguments


def argument_problems(step: Step) -> Iterator[Problem]:
    if (text := written_arguments(step)) is None:
        return
    place = place_of_arguments(step)
    try:
        arguments = read_arguments(text)
    except json_text.InvalidJson as error:
        fix = (
            "Write a JSON object with each ${...} inside a string, "
            "or leave arguments out to take them from the previous step."
        )
        yield place.problem(ARGUMENT_INVALID, f"{error}.", fix)
        return
    if len(inputs_of(text)) > limits.ARGUMENT_VALUES:
        message = f"arguments has more than {limits.ARGUMENT_VALUES:,} values."
        yield place.problem(ARGUMENT_INVALID, message, "Build them in the previous step.")
    for key, value in arguments.items():
        yield from _key_problems(key, value, place)


def _key_problems(key: str, value: Any, place: Place) -> Iterator[Problem]:
    if key in _ROUTE_KEYS:
        fix = "Remove it, and select the service and operation under capability:."
        yield place.problem(MIGRATION_REQUIRED, f"arguments cannot set {quoted(key)}.", fix)
    elif key not in KEYS:
        message = f"arguments has the unknown key {quoted(key)}."
        yield place.problem(ARGUMENT_INVALID, message, one_of(key, KEYS))
    elif key in _MAPPINGS and not isinstance(value, dict):
        yield place.problem(ARGUMENT_INVALID, f"{key} must be a JSON object.")
    elif key == "response_mode" and not isinstance(value, str):
        yield place.problem(ARGUMENT_INVALID, "response_mode must be a string.")
    elif key == "headers":
        for name in filter(names_a_credential, value):
            message = f"The header {quoted(name)} would carry a credential."
            yield place.problem(ARGUMENT_INVALID, message, "Remove it: NyxID adds its own.")


def inputs_of(text: str | None) -> list[Input]:
    if text is None:
        return [Input("arguments", "${input}", is_fixed=False)]
    try:
        arguments = read_arguments(text)
    except json_text.InvalidJson:
        return [Input("arguments", text, is_fixed=not has_expression(text))]
    leaves = (leaf for key in arguments for leaf in _leaves(_shortened(key), arguments[key], True))
    # One more than may be bound, so that an excess can be detected.
    return list(islice(leaves, limits.ARGUMENT_VALUES + 1))


def has_fixed_program(step: Step) -> bool:
    """Return whether a code_execute step's code and language contain no expression."""
    try:
        # A bare ${...} is one value, which may be an input or the timeout.
        arguments = read_arguments(with_bare_values_as_null(written_arguments(step) or ""))
    except json_text.InvalidJson:
        return False
    texts = [*arguments, arguments.get("code"), arguments.get("language", "")]
    return all(isinstance(text, str) and not has_expression(text) for text in texts)


def _leaves(name: str, value: Any, has_fixed_name: bool) -> Iterator[Input]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            is_fixed = has_fixed_name and not has_expression(key)
            yield from _leaves(_shortened(f"{name}.{key}"), item, is_fixed)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(f"{name}[{index}]", item, has_fixed_name)
    elif isinstance(value, str) and has_expression(value):
        yield Input(well_formed(name), well_formed(value), is_fixed=False)
    else:
        text = unescaped(value) if isinstance(value, str) else json_text.write(value)
        yield Input(well_formed(name), well_formed(text), has_fixed_name)


def _shortened(name: str) -> str:
    # Every leaf repeats the keys above it, so long keys would multiply in size.
    half = limits.NAME_CHARS // 2
    return name if len(name) <= limits.NAME_CHARS else f"{name[:half]}...{name[-half:]}"
