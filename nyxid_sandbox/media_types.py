"""How NyxID sorts the media types of a request's body."""

from typing import Any

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

_TEXT_SUBTYPES = {
    *("json", "xml", "yaml", "x-yaml", "x-www-form-urlencoded", "graphql", "sql", "toml"),
    *("javascript", "ecmascript", "ndjson", "x-ndjson", "csv", "tsv"),
}


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type) == "application/json" or essence(media_type).endswith("+json")


def is_binary(media_type: str) -> bool:
    kind, _, subtype = essence(media_type).partition("/")
    if kind == "application":
        return subtype not in _TEXT_SUBTYPES and not subtype.endswith(("+json", "+xml", "+yaml"))
    return kind in ("image", "audio", "video", "font")


def is_binary_schema(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("format") == "binary"
