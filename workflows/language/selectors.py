"""What a call site may call: a published operation, or a request that the author spells out."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workflows.language import limits
from workflows.language.problems import one_of, quoted
from workflows.language.text import is_name, is_static, utf16

FIELDS_OF_SELECTOR = {
    "nyxid_operation": ("user_service_id", "endpoint_id"),
    "nyxid_request": (
        "user_service_id",
        "method",
        "path_template",
        "query_parameters",
        "header_parameters",
        "body_mode",
        "body_required",
        "response_mode",
        "risk",
    ),
}
# What a file may write in place of each id. Pushing it turns the names into ids.
NAME_FIELDS = {"user_service_id": "service", "endpoint_id": "operation"}
# The digest numbers each of these four from 1, in this order.
RISK_OF_METHOD = {
    "GET": "read_only",
    "HEAD": "read_only",
    "OPTIONS": "read_only",
    "POST": "write",
    "PUT": "write",
    "PATCH": "write",
    "DELETE": "destructive",
}
RISKS = ("read_only", "write", "destructive")
BODY_MODES = ("none", "json", "form", "multipart")
RESPONSE_MODES = ("text", "file_artifact")

_HEADERS = ("accept", "if-match", "if-none-match")
_CREDENTIAL = re.compile(
    r"(proxy)?authorization|(set)?cookie|(api|bearer)?token|.*(apikey|accesstoken|authtoken)"
)
_SLOT = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")
_QUERY_NAME = re.compile(r"[\w.$@:<>\[\]-]+")
_RESERVED_IN_A_QUERY = re.compile(r"_nyxid_|[\[\]]*[_.]method($|[\[\]])", re.IGNORECASE)
_NOT_IN_A_PATH = re.compile(r"//|[\\?#\s]|%(?:2e|2f|5c|00|25|3f|23|7b|7d)", re.IGNORECASE)


class InvalidSelector(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


@dataclass(frozen=True)
class PublishedSelector:
    user_service_id: str
    endpoint_id: str


@dataclass(frozen=True)
class AuthoredSelector:
    user_service_id: str
    method: str
    path_template: str
    slots: tuple[str, ...]
    query_parameters: tuple[str, ...]
    header_parameters: tuple[str, ...]
    body_mode: str
    body_required: bool
    response_mode: str
    declared_risk: str | None

    @property
    def risk(self) -> str:
        return self.declared_risk or RISK_OF_METHOD[self.method]

    @property
    def digest(self) -> str:
        parts = [
            f"nyxid-explicit-request-contract.v{2 if self.declared_risk else 1}",
            self.user_service_id,
            list(RISK_OF_METHOD).index(self.method) + 1,
            self.path_template,
            "\n".join(sorted(self.slots)),
            "\n".join(sorted(self.query_parameters, key=utf16)),
            "\n".join(sorted(name.lower() for name in self.header_parameters)),
            BODY_MODES.index(self.body_mode) + 1,
            self.body_required,
            RESPONSE_MODES.index(self.response_mode) + 1,
        ]
        if self.declared_risk:
            parts.append(RISKS.index(self.declared_risk) + 1)
        encoded = [str(part).encode() for part in parts]
        return hashlib.sha256(b"".join(len(e).to_bytes(4, "big") + e for e in encoded)).hexdigest()


Selector = PublishedSelector | AuthoredSelector


def fields_with_names(kind: str) -> tuple[str, ...]:
    known = FIELDS_OF_SELECTOR[kind]
    return (*(NAME_FIELDS[id] for id in known if id in NAME_FIELDS), *known)


def parse_selector(mapping: object, *, allows_names: bool = False) -> Selector:
    kinds = _fields(mapping, "A selector", tuple(FIELDS_OF_SELECTOR))
    given = [kind for kind, fields in kinds.items() if fields is not None]
    if len(given) != 1:
        raise InvalidSelector("A selector needs exactly one of nyxid_operation and nyxid_request.")
    [kind] = given
    known = fields_with_names(kind) if allows_names else FIELDS_OF_SELECTOR[kind]
    fields = _fields(kinds[kind], kind, known)
    if kind == "nyxid_request":
        return _authored(fields)
    return PublishedSelector(_id(fields, "user_service_id"), _id(fields, "endpoint_id"))


def names_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL.fullmatch("".join(filter(str.isalnum, name.lower()))))


def _fields(fields: object, what: str, known: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(fields, Mapping):
        raise InvalidSelector(f"{what} must be a mapping of fields.")
    for name in map(str, fields):
        if name not in known:
            raise InvalidSelector(f"{what} has no field {quoted(name)}. {one_of(name, known)}")
    return fields


def _authored(fields: Mapping[str, Any]) -> AuthoredSelector:
    selector = AuthoredSelector(
        user_service_id=_id(fields, "user_service_id"),
        method=_choice(fields, "method", tuple(RISK_OF_METHOD)),
        path_template=(path := _text(fields, "path_template")),
        slots=_slots(path),
        query_parameters=_query_names(fields),
        header_parameters=_header_names(fields),
        body_mode=_choice(fields, "body_mode", BODY_MODES),
        body_required=_flag(fields, "body_required"),
        response_mode=_choice(fields, "response_mode", RESPONSE_MODES),
        declared_risk=_choice(fields, "risk", RISKS) if fields.get("risk") else None,
    )
    method, usual_risk = selector.method, RISK_OF_METHOD[selector.method]
    if usual_risk == "read_only" and selector.body_mode != "none":
        raise InvalidSelector(f"A {method} request needs body_mode: none.")
    if selector.body_required and selector.body_mode == "none":
        raise InvalidSelector("body_required needs body_mode: json, form or multipart.")
    if selector.response_mode == "file_artifact" and method != "GET":
        raise InvalidSelector("response_mode: file_artifact needs method: GET.")
    if method != "POST" and RISKS.index(selector.risk) < RISKS.index(usual_risk):
        raise InvalidSelector(f"The risk of a {method} request cannot be below {usual_risk}.")
    return selector


def _text(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str | None):
        raise InvalidSelector(f"{name} must be text.")
    if not value or value.isspace():
        raise InvalidSelector(f"{name} is required.")
    if not is_static(value):
        raise InvalidSelector(f"{name} must be fixed text, without ${{...}}.")
    return value.strip()


def _id(fields: Mapping[str, Any], name: str) -> str:
    if NAME_FIELDS[name] in fields:
        if name in fields:
            raise InvalidSelector(f"Give {NAME_FIELDS[name]} or {name}, and not both.")
        name = NAME_FIELDS[name]
    if not is_name(value := _text(fields, name)):
        raise InvalidSelector(f"{name} must be at most {limits.NAME_CHARS} printable characters.")
    return value


def _choice(fields: Mapping[str, Any], name: str, choices: tuple[str, ...]) -> str:
    value = _text(fields, name)
    for choice in choices:
        if choice.lower() == value.lower():
            return choice
    raise InvalidSelector(f"{name} cannot be {quoted(value)}. {one_of(value, choices)}")


def _flag(fields: Mapping[str, Any], name: str) -> bool:
    value = fields.get(name)
    if isinstance(value, bool | None):
        return bool(value)
    return _choice(fields, name, ("true", "false")) == "true"


def _slots(path: str) -> tuple[str, ...]:
    if len(path) > limits.PATH_TEMPLATE_CHARS or not path.isprintable():
        limit = limits.PATH_TEMPLATE_CHARS
        raise InvalidSelector(f"path_template must be at most {limit} printable characters.")
    if not path.startswith("/") or path == "/":
        raise InvalidSelector("path_template must start with / and name something after it.")
    if barred := _NOT_IN_A_PATH.search(path):
        raise InvalidSelector(f"path_template cannot contain {quoted(barred[0])}.")
    for segment in path.split("/"):
        if segment in (".", ".."):
            raise InvalidSelector(f"path_template cannot contain the segment {quoted(segment)}.")
        if set("{}") & set(_SLOT.sub("", segment)):
            raise InvalidSelector(
                f"The segment {quoted(segment)} of path_template has a brace that is not a slot's. "
                "A slot is a name in braces, as in /calls/{sid}.json."
            )
    slots = tuple(_SLOT.findall(path))
    if len(set(slots)) < len(slots):
        raise InvalidSelector("path_template uses a slot name twice.")
    return slots


def _names(fields: Mapping[str, Any], field: str) -> tuple[str, ...]:
    names = fields.get(field) or []
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InvalidSelector(f"{field} must be a list of names.")
    return tuple(name.strip() for name in names)


def _query_names(fields: Mapping[str, Any]) -> tuple[str, ...]:
    names = _names(fields, "query_parameters")
    for name in names:
        if not is_name(name) or not _QUERY_NAME.fullmatch(name):
            raise InvalidSelector(
                f"The query parameter {quoted(name)} must be letters, digits and _-.$@:<>[]."
            )
        if _RESERVED_IN_A_QUERY.match(name) or names_a_credential(name):
            raise InvalidSelector(
                f"The query parameter {quoted(name)} is reserved, or names a credential."
            )
    if len(set(names)) < len(names):
        raise InvalidSelector("query_parameters lists a name twice.")
    return names


def _header_names(fields: Mapping[str, Any]) -> tuple[str, ...]:
    names = _names(fields, "header_parameters")
    for name in names:
        if name.lower() not in _HEADERS:
            raise InvalidSelector(
                f"The header {quoted(name)} is not one of Accept, If-Match and If-None-Match."
            )
    if len({name.lower() for name in names}) < len(names):
        raise InvalidSelector("header_parameters lists a name twice.")
    return names
