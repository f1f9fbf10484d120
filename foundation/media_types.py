"""Parses and classifies Content-Type values."""

import codecs
import re
from contextlib import suppress
from enum import Enum, auto

from django.utils.http import parse_header_parameters

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
UNKNOWN = "application/octet-stream"
NEVER_TEXT = (
    *("audio/", "font/", "image/", "video/"),
    *("application/pdf", "application/zip", "application/vnd.oasis."),
)

_WELL_FORMED = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+-]+ *(;[ -)+-~]*)?", re.ASCII)
# AWS appends a version, as in x-amz-json-1.1.
_JSON_SUBTYPE = re.compile(r"(.*[+-])?json(-[\d.]+)?")
# Python has codecs by these names too, and the first two take quadratic time.
_NOT_CHARSETS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape")
# The last word in the subtype of an `application/…` that is text.
_TEXT_WORDS = frozenset(
    """
    csv diff ecmascript graphql html javascript json jsonl jsonlines jwt ndjson patch query raw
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
    # Servers add a charset to any type, so a charset does not show that a body is text.
    is_text = re.split("[.+-]", subtype)[-1] in _TEXT_WORDS
    return Kind.FILE if family in ("application", "model") and not is_text else Kind.TEXT


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def charset(media_type: str) -> str:
    """Return the charset parameter in lower case, or an empty string."""
    # `*` starts an encoded parameter, which a charset never is and which may not decode.
    return parse_header_parameters(media_type.replace("*", ""))[1].get("charset", "").lower()


def encoded(text: str, media_type: str) -> bytes | None:
    """Encode text in the type's charset. Return None if that is unknown or would lose text."""
    with suppress(LookupError, UnicodeError):
        name = codecs.lookup(charset(media_type) or "utf-8").name
        if name not in _NOT_CHARSETS and (content := text.encode(name)).decode(name) == text:
            return content
    return None


def is_well_formed(media_type: str) -> bool:
    """Return whether this is one valid type for a header, and not a range such as `image/*`."""
    return bool(_WELL_FORMED.fullmatch(media_type))
