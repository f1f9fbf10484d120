"""The YAML file that puts real HTTP APIs behind the sandbox."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yarl import URL

from nyxid_sandbox.documents import read_document
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.openapi import Operation, operations_of
from nyxid_sandbox.providers.remote import parse_base_url
from nyxid_sandbox.wire import Json

MAX_SERVICES_FILE_BYTES = 1024 * 1024
MAX_OPENAPI_BYTES = 32 * 1024 * 1024

_SLUG = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")


@dataclass(frozen=True, kw_only=True)
class DeclaredService:
    slug: str
    label: str
    base_url: URL
    catalog_slug: str | None
    operations: list[Operation] | None
    credential_headers: dict[str, str] = field(repr=False)


def load_services(path: Path, reserved_slugs: Collection[str]) -> list[DeclaredService]:
    with _within(str(path)):
        document = _fields(read_document(path, MAX_SERVICES_FILE_BYTES), required=("services",))
        if not isinstance(document["services"], list):
            raise SetupError("'services' must be a list, each entry starting with '- slug: ...'")
        services: dict[str, DeclaredService] = {}
        for number, entry in enumerate(document["services"], start=1):
            with _within(f"service {number}"):
                service = _service(entry, path.parent)
                if service.slug in reserved_slugs:
                    raise SetupError(f"the slug {service.slug!r} belongs to a demo service")
                if service.slug in services:
                    raise SetupError(f"the slug {service.slug!r} is used twice")
                services[service.slug] = service
        return list(services.values())


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SetupError(f"{place}: {error}") from error
    except RecursionError as error:
        raise SetupError(f"{place}: is nested too deeply") from error


def _service(entry: Any, folder: Path) -> DeclaredService:
    fields = _fields(
        entry,
        required=("slug", "base_url"),
        optional=("label", "auth", "openapi", "catalog_slug"),
    )
    slug = _slug(fields, "slug")
    return DeclaredService(
        slug=slug,
        label=_text(fields, "label") or slug,
        base_url=parse_base_url(_text(fields, "base_url")),
        catalog_slug=_slug(fields, "catalog_slug") if "catalog_slug" in fields else None,
        credential_headers=_credential_headers(fields["auth"]) if "auth" in fields else {},
        operations=_operations(folder / _text(fields, "openapi")) if "openapi" in fields else None,
    )


def _credential_headers(auth: Any) -> dict[str, str]:
    with _within("auth"):
        fields = _fields(auth, required=("header", "env"), optional=("prefix",))
        header, variable, prefix = (_text(fields, name) for name in ("header", "env", "prefix"))
        if not _HEADER_NAME.fullmatch(header):
            raise SetupError("'header' must be a header's name alone, such as Authorization")
        secret = os.environ.get(variable, "").strip()
        if not secret:
            # Anything unlike a variable's name may be the secret itself, so it is not repeated.
            if re.fullmatch(r"[A-Z][A-Z_]*[A-Z0-9_]{0,12}", variable):
                raise SetupError(f"the environment variable {variable} is not set")
            raise SetupError("'env' must name an environment variable that is set, with no $")
        value = f"{prefix} {secret}" if prefix[-1:].isalnum() else prefix + secret
        if not (value.isascii() and value.isprintable()):
            raise SetupError(f"the prefix and the value of {variable} must be one line of ASCII")
        return {header.lower(): value}


def _operations(path: Path) -> list[Operation]:
    with _within(str(path)):
        operations = operations_of(read_document(path, MAX_OPENAPI_BYTES))
        if not operations:
            raise SetupError("describes no operations")
        return operations


def _fields(value: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Json:
    """Check a mapping's field names, and return the fields that have a value."""
    known = ", ".join(required + optional)
    if not isinstance(value, dict):
        raise SetupError(f"expected a mapping with the fields: {known}")
    for name in value:
        if name not in required + optional:
            raise SetupError(f"unknown field {name!r}; the fields are: {known}")
    fields = {name: item for name, item in value.items() if item not in (None, "")}
    for name in required:
        if name not in fields:
            raise SetupError(f"{name!r} is missing")
    return fields


def _text(fields: Json, name: str) -> str:
    value = fields.get(name, "")
    if not isinstance(value, str):
        raise SetupError(f"{name!r} must be text; put it in quotes")
    return value.strip()


def _slug(fields: Json, name: str) -> str:
    slug = _text(fields, name)
    if not _SLUG.fullmatch(slug):
        raise SetupError(f"{name} {slug!r} must be 1 to 64 lower-case letters, digits and hyphens")
    return slug
