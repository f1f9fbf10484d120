"""Requests to and responses from Ornn, the skill registry behind NyxID's proxy."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from connected_services import limits
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import one_line, parse_json

SOURCE = "ornn"
SLUG = "ornn-api"

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
VERSION = re.compile(r"(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


@dataclass(frozen=True)
class Release:
    """One version of a skill, as Ornn describes it."""

    guid: str
    version: str
    digest: str
    # The skill's name today, whatever it was called at this version.
    name: str
    publisher_id: str
    is_deprecated: bool


@dataclass(frozen=True)
class Problem:
    code: str
    message: str


def detail_request(guid_or_name: str, version: str = "") -> ProxyRequest:
    query = urlencode({"version": version}) if version else ""
    return _get([guid_or_name], query, "application/json")


def download_request(guid: str, version: str) -> ProxyRequest:
    return _get([guid, "versions", version, "download"], "", "application/zip, application/json")


def as_digest(text: str) -> str:
    """Normalise a hash to `sha256:<hex>`. NyxID and Ornn may omit the prefix."""
    return "sha256:" + text.lower().removeprefix("sha256:")


def parse_release(content: bytes) -> Release | None:
    match _json(content):
        case {
            "data": {"guid": str(guid), "version": str(version), "skillHash": str(sha256)} as data
        } if GUID.fullmatch(guid) and VERSION.fullmatch(version):
            return Release(
                guid.lower(),
                version,
                as_digest(sha256),
                one_line(data.get("name"), limits.LABEL_CHARS),
                one_line(data.get("createdBy"), IDENTIFIER_CHARS),
                data.get("isDeprecated") is True,
            )
    return None


def parse_problem(content: bytes) -> Problem | None:
    """Parse either of Ornn's two error shapes. NyxID's own envelope matches neither."""
    match _json(content):
        case {"error": {"code": str(code)} as fields}:
            message = fields.get("message")
        case {"code": str(code)} as fields:
            message = fields.get("detail")
        case _:
            return None
    return Problem(
        one_line(code, limits.LABEL_CHARS).lower(), one_line(message, limits.MESSAGE_CHARS)
    )


def _get(segments: list[str], query: str, accept: str) -> ProxyRequest:
    path = "/".join(["/api/v1/skills", *(quote(segment, safe="") for segment in segments)])
    return ProxyRequest(method="GET", path=path, query=query, headers={"accept": accept})


def _json(content: bytes) -> Any:
    with suppress(ValueError):
        return parse_json(content)
    return None
