"""Splits the catalog's JSON into services and endpoints, and leaves each endpoint as text.

A typed call needs one endpoint, and parsing them all would take most of its time.
"""

from typing import Any, TypedDict

from msgspec import Raw
from msgspec.json import Decoder

from foundation.text import parse_json

# Whatever has the wrong type is kept, so that it spoils only its own entry.
_Scalar = str | int | float | bool | None


class _Service(TypedDict, total=False):
    service_id: Any
    service_slug: Any
    service_name: Any
    is_user_service: Any
    is_generic_proxy: Any
    endpoints: list[Raw] | dict[str, Any] | _Scalar


class _Catalog(TypedDict, total=False):
    contract_version: Any
    catalog_digest: Any
    user_id: Any
    services: list[_Service | list[Any] | _Scalar] | dict[str, Any] | _Scalar


class _Endpoint(TypedDict, total=False):
    endpoint_id: Any


_catalog, _endpoint = Decoder(_Catalog), Decoder(_Endpoint | list[Any] | _Scalar)


def split(content: bytes) -> Any:
    """Return the catalog with each endpoint as `Raw`. Raise ValueError unless it is an object."""
    try:
        return _catalog.decode(content)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def parse_all(endpoints: list[Raw]) -> list[Any]:
    parsed: list[Any] = parse_json(b"[%s]" % b",".join(endpoints))
    return parsed


def parse_with_id(endpoints: list[Raw], endpoint_id: str) -> list[Any]:
    wanted = {"endpoint_id": endpoint_id}
    return parse_all([text for text in endpoints if _endpoint.decode(text) == wanted])
