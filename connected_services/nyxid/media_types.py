"""What a Content-Type says of a body."""

import re
from enum import Enum, auto

from django.utils.http import parse_header_parameters

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
UNKNOWN = "application/octet-stream"
NEVER_TEXT = ("audio/", "font/", "image/", "video/", "application/pdf", "application/zip")

_WELL_FORMED = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+-]+ *(;[ -)+-~]*)?", re.ASCII)
# AWS ends its own in a version, as in x-amz-json-1.1.
_JSON_SUBTYPE = re.compile(r"(.*[+-])?json(-[\d.]+)?")
# A word in the subtype of an `application/…` that is text.
_TEXT_WORDS = frozenset(
    """
    csv diff ecmascript graphql html javascript json jsonl jsonlines jwt ndjson patch pem query raw
    sh sha sql text toml tsv urlencoded xml yaml
    """.split()  # noqa: SIM905
)


class Kind(Enum):
    JSON = auto()
    FORM = auto()
    MULTIPART = auto()
    TEXT = auto()
    FILE = auto()


def kind_of(media_type: str) -> Kind:
    name = essence(media_type)
    family, _, subtype = name.partition("/")
    if _JSON_SUBTYPE.fullmatch(subtype):
        return Kind.JSON
    if name in (FORM, MULTIPART):
        return Kind.FORM if name == FORM else Kind.MULTIPART
    if name.startswith((*NEVER_TEXT, UNKNOWN)):
        return Kind.FILE
    is_text = charset(media_type) or _TEXT_WORDS.intersection(re.split("[.+-]", subtype))
    return Kind.FILE if family in ("application", "model") and not is_text else Kind.TEXT


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def charset(media_type: str) -> str:
    """Empty if it names none."""
    # `*` starts an encoded parameter, which a charset never is and which may not decode.
    return parse_header_parameters(media_type.replace("*", ""))[1].get("charset", "").lower()


def is_well_formed(media_type: str) -> bool:
    """One type that can be sent in a header, and so no range such as `image/*`."""
    return bool(_WELL_FORMED.fullmatch(media_type))
