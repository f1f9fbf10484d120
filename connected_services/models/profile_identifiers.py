"""The identifiers that a profile names: each a top-level name, or a JSON pointer."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from jsonpointer import JsonPointer, JsonPointerException

from connected_services.limits import IDENTIFIER_POINTER_CHARS, PROFILE_IDENTIFIERS

_NAME = re.compile(r"[\w$@.:-]+")


def pointers_by_name(identifiers: list[str]) -> dict[str, str]:
    """Map each identifier's name in a receipt, its pointer's last token, to the pointer."""
    pointers = [each if each.startswith("/") else f"/{each}" for each in identifiers]
    return {JsonPointer(pointer).parts[-1]: pointer for pointer in pointers}


def validate_identifiers(identifiers: Any) -> None:
    if not isinstance(identifiers, list) or not all(isinstance(e, str) for e in identifiers):
        raise ValidationError('Give a list such as ["key", "/data/message_id"].')
    if len(identifiers) > PROFILE_IDENTIFIERS:
        raise ValidationError(f"Name at most {PROFILE_IDENTIFIERS} identifiers.")
    for each in identifiers:
        if len(each) > IDENTIFIER_POINTER_CHARS:
            raise ValidationError(f"Keep each to {IDENTIFIER_POINTER_CHARS} characters.")
        if not _is_usable(each):
            raise ValidationError(
                f"{each!r} is neither a name such as key, nor a pointer such as /data/message_id."
            )
    if len(pointers_by_name(identifiers)) < len(identifiers):
        raise ValidationError("Two of these end in the same name, and a receipt holds each once.")


def _is_usable(identifier: str) -> bool:
    try:
        name = JsonPointer(identifier).parts[-1] if identifier.startswith("/") else identifier
    except JsonPointerException:
        return False
    return identifier.isprintable() and bool(_NAME.fullmatch(name))
