"""The language's JSON Schema, made from its step types and tables. Editors complete from it.

It accepts whatever can be bound, and so leaves to `aevatar workflows check` what is only a warning.
"""

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from workflows.language import arguments, selectors
from workflows.language.filling import ARGUMENTS
from workflows.language.mistakes import READ_IN_A_ROLE, UNUSED_STEP_FIELDS
from workflows.language.model import CHILD_PREFIX
from workflows.language.reading import vocabulary
from workflows.language.step_type import StepType
from workflows.language.steps import STEP_TYPES, names_a_type
from workflows.language.support import UNSUPPORTED_FIELDS

Schema = dict[str, Any]

# Every scalar is read as text, whatever type an editor's YAML parser gives it.
_TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
_SELECTOR_CHOICES = {
    "method": tuple(selectors.RISK_OF_METHOD),
    "body_mode": selectors.BODY_MODES,
    "response_mode": selectors.RESPONSE_MODES,
    "risk": selectors.RISKS,
}
_MEANINGS = {
    "service": "The service's slug. `aevatar workflows push` turns it into user_service_id.",
    "operation": "The operation's name. `aevatar workflows push` turns it into endpoint_id.",
    "nyxid_operation": "An operation that the service publishes.",
    "nyxid_request": "A request that you spell out.",
}


@cache
def json_schema() -> Schema:
    lists = {
        "steps": _list_of("step") | {"type": "array", "minItems": 1},
        "roles": _list_of("role"),
    }
    root = _mapping(
        vocabulary.ROOT, lists | {"name": _TEXT}, unread=("configuration", "on_failure")
    )
    unread = set(vocabulary.ROLE) - set(READ_IN_A_ROLE)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Aevatar Connect workflow",
        **root,
        "type": "object",
        "required": ["name", "steps"],
        "definitions": {
            "step": _step(),
            "role": _mapping(vocabulary.ROLE, unread=unread)
            | {"type": "object", "required": ["id"]},
            "step_type": _step_type(),
            "capability": _capability(),
        },
    }


def _runnable() -> list[StepType]:
    return [step_type for step_type in STEP_TYPES.values() if step_type.start]


def _step() -> Schema:
    shapes = {
        "id": _TEXT,
        "type": _ref("step_type"),
        "next": _TEXT,
        "parameters": {"type": ["object", "null"]},
        "branches": {"type": ["object", "array", "null"]},
        "capability": _ref("capability"),
        "children": _list_of("step"),
    }
    unread = (*UNUSED_STEP_FIELDS, *UNSUPPORTED_FIELDS, "children")
    step = _mapping(vocabulary.STEP, shapes, unread)
    # Each is offered below, with the types that read it.
    lifted = {name: {"doNotSuggest": True} for name in vocabulary.STEP_LEVEL_PARAMETERS}
    return step | {
        "type": "object",
        "required": ["id"],
        "properties": step["properties"] | lifted,
        "allOf": [*map(_as_step, _runnable()), *map(_as_child, _runnable())],
    }


def _step_type() -> Schema:
    offered = [{"const": each.name, "description": _summary(each)} for each in _runnable()]
    words = [word for each in _runnable() for word in (each.name, *each.aliases)]
    return {"anyOf": [*offered, _in_any_case(words)]}


def _as_step(step_type: StepType) -> Schema:
    parameters = _parameters(step_type)
    lifted = {n: s for n, s in parameters.items() if n in vocabulary.STEP_LEVEL_PARAMETERS}
    fields = {"parameters": {"properties": parameters}, **lifted}
    if step_type.required_branches:
        fields["branches"] = {"properties": {key: {} for key in step_type.required_branches}}
    return {"if": _names_it("type", step_type), "then": {"properties": fields}}


def _as_child(step_type: StepType) -> Schema:
    fan_outs = [each.children for each in _runnable() if each.children]
    names = sorted(
        {name for each in fan_outs if each.get_parameters for name in each.type_parameters}
    )
    named = [_names_it(name, step_type) for name in names]
    in_parameters = {"required": ["parameters"], "properties": {"parameters": {"anyOf": named}}}
    on_the_step = [
        each for each in named if each["required"][0] in vocabulary.STEP_LEVEL_PARAMETERS
    ]
    passed = {CHILD_PREFIX + name: shape for name, shape in _parameters(step_type).items()}
    return {
        "if": {"anyOf": [in_parameters, *on_the_step]},
        "then": {"properties": {"parameters": {"properties": passed}}},
    }


def _names_it(field: str, step_type: StepType) -> Schema:
    words = [step_type.name, *step_type.aliases]
    return {"required": [field], "properties": {field: {"enum": words}}}


def _parameters(step_type: StepType) -> dict[str, Schema]:
    return {name: _parameter(step_type, name) for name in step_type.parameters}


def _parameter(step_type: StepType, name: str) -> Schema:
    if name in step_type.choices:
        return {"examples": list(step_type.choices[name])}
    if name in ARGUMENTS:
        return {"properties": {key: {} for key in arguments.KEYS}}
    # It may also be an expression, or blank.
    return {"anyOf": [_ref("step_type"), _TEXT]} if names_a_type(name) else {}


def _capability() -> Schema:
    shapes = {name: _choice(words) for name, words in _SELECTOR_CHOICES.items()}
    kinds = {}
    for kind, fields in selectors.FIELDS_OF_SELECTOR.items():
        pairs = [pair for pair in selectors.NAME_FIELDS.items() if pair[0] in fields]
        either = [{"oneOf": [{"required": [field]} for field in pair]} for pair in pairs]
        selector = _mapping(selectors.fields_with_names(kind), shapes)
        kinds[kind] = selector | {"if": {"type": "object"}, "then": {"allOf": either}}
    return _mapping(kinds, kinds)


def _mapping(
    fields: Iterable[str], shapes: Mapping[str, Schema] | None = None, unread: Iterable[str] = ()
) -> Schema:
    properties = {}
    for name in fields:
        properties[name] = dict((shapes or {}).get(name) or _usual_shape(name))
        if name in _MEANINGS:
            properties[name]["description"] = _MEANINGS[name]
        if name in unread:
            properties[name]["doNotSuggest"] = True
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _usual_shape(name: str) -> Schema:
    if name in vocabulary.SECTIONS:
        return _mapping(vocabulary.SECTIONS[name])
    return _choice(vocabulary.CHOICES[name]) if name in vocabulary.CHOICES else {}


def _choice(words: Iterable[str]) -> Schema:
    return {"anyOf": [{"enum": list(words)}, _in_any_case(words)]}


def _in_any_case(words: Iterable[str]) -> Schema:
    """Match the words, or a blank. A JSON Schema pattern has no flag for ignoring case."""
    spelt = (
        "".join(f"[{char.lower()}{char.upper()}]" if char.isalpha() else char for char in word)
        for word in words
    )
    return {"type": ["string", "null"], "pattern": rf"^\s*({'|'.join(spelt)})?\s*$"}


def _summary(step_type: StepType) -> str:
    """Return the first line of the docstring of the type's file."""
    return (inspect.getdoc(inspect.getmodule(step_type.start)) or "").partition("\n")[0]


def _list_of(definition: str) -> Schema:
    return {"type": ["array", "null"], "items": _ref(definition)}


def _ref(definition: str) -> Schema:
    return {"$ref": f"#/definitions/{definition}"}
