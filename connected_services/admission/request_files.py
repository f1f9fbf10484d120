"""Resolves the files in a request's body, given inline or by id."""

import base64
import hashlib
from collections.abc import Callable, Collection
from typing import Any

from connected_services import limits
from connected_services.admission.arguments import BODY_INVALID, bad_argument, is_file
from connected_services.files import names
from connected_services.proto.contracts_pb2 import File
from connected_services.request_bodies import FILE
from foundation import media_types
from foundation.limits import MIB
from foundation.refusals import Refusal
from foundation.text import one_line

FindFile = Callable[[str], File | None]

_SHAPE = 'must be a file_id, or {"name", "media_type"} with one of "base64" and "text"'


def file_in(value: dict[str, Any], argument: str, find_file: FindFile) -> File:
    if len(value) > 1:
        raise bad_argument(BODY_INVALID, argument, f"must hold nothing beside {FILE}")
    given, argument = value[FILE], f"{argument}.{FILE}"
    if not isinstance(given, str):
        return _inline(given, argument)
    if (file := find_file(given)) is None:
        argument = one_line(argument, limits.FILE_NAME_CHARS)
        raise Refusal(
            "FILE_NOT_FOUND",
            f"`{argument}` names no file of this caller, or one that is no longer kept.",
            "Use the file_id of an upload or a download, or give the content. Nothing was sent.",
            status=404,
            argument=argument,
        )
    return file


def check_total(files: Collection[File]) -> None:
    size = sum(file.size for file in files)
    if len(files) > limits.FILES_PER_REQUEST or size > limits.FILE_BYTES_PER_REQUEST:
        most = f"{limits.FILES_PER_REQUEST} files, of {limits.FILE_BYTES_PER_REQUEST // MIB} MiB"
        message = f"A request holds at most {most} together."
        raise Refusal("FILES_TOO_LARGE", message, "Send fewer or smaller files.", status=413)


def encode_in_charset(text: str, media_type: str, argument: str) -> bytes:
    if (content := media_types.encoded(text, media_type)) is None:
        problem = f"cannot be written in the charset {media_types.charset(media_type)}"
        raise bad_argument(BODY_INVALID, argument, problem)
    return content


def require_files(body: Any, schema: Any) -> None:
    """Refuse a value that is not a file in a field that the schema declares binary."""
    # Otherwise a path or a base64 string would be sent as the field's text.
    fields = schema.get("properties", {}) if isinstance(schema, dict) else {}
    for name, value in body.items() if isinstance(body, dict) else ():
        match fields.get(name):
            case {"format": "binary"} | {"items": {"format": "binary"}} if value is not None:
                if not all(map(is_file, value if isinstance(value, list) else [value])):
                    problem = f'must be a file: {{"{FILE}": …}}'
                    raise bad_argument(BODY_INVALID, f"body.{name}", problem)


def for_validation(body: Any) -> Any:
    """Prepare a form for validation: replace each file with a string, and drop nulls."""
    if isinstance(body, list):
        return list(map(for_validation, body))
    if not isinstance(body, dict):
        return body
    if is_file(body):
        return FILE
    return {name: for_validation(item) for name, item in body.items() if item is not None}


def _inline(given: Any, argument: str) -> File:
    match given:
        case {"base64": str(), **rest} | {"text": str(), **rest}:
            pass
        case _:
            raise bad_argument(BODY_INVALID, argument, _SHAPE)
    if any(value is not None for key, value in rest.items() if key not in ("name", "media_type")):
        raise bad_argument(BODY_INVALID, argument, _SHAPE)
    name, media_type = rest.get("name"), rest.get("media_type") or media_types.UNKNOWN
    if not (isinstance(name, str) and names.is_name(name)):
        problem = f"must be 1 to {limits.FILE_NAME_CHARS} printable characters"
        raise bad_argument(BODY_INVALID, f"{argument}.name", problem)
    if not (isinstance(media_type, str) and names.is_media_type(media_type)):
        problem = "must be a media type, such as application/pdf"
        raise bad_argument(BODY_INVALID, f"{argument}.media_type", problem)
    if given.get("base64") is None:
        content = encode_in_charset(given["text"], media_type, f"{argument}.text")
    else:
        content = _decoded(given["base64"], f"{argument}.base64")
    sha256 = hashlib.sha256(content).hexdigest()
    return File(name=name, media_type=media_type, size=len(content), sha256=sha256, inline=content)


def _decoded(encoded: str, argument: str) -> bytes:
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError as error:
        problem = "must be standard base64 with its padding, and no `data:` prefix"
        raise bad_argument(BODY_INVALID, argument, problem) from error
