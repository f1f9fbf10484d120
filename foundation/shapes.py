"""Helpers that build response schemas for the OpenAPI document."""

from typing import Any

TEXT: dict[str, Any] = {"type": "string"}
FLAG = {"type": "boolean"}
OBJECT = {"type": "object"}


def or_null(kind: str) -> dict[str, Any]:
    return {"type": [kind, "null"]}


def object_of(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def list_of(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{name}"}
