"""The one media type and schema that NyxID publishes for an operation's body."""

from typing import Any, NamedTuple

from nyxid_sandbox.documents import mapping
from nyxid_sandbox.media_types import FORM, MULTIPART, essence, is_binary, is_binary_schema, is_json
from nyxid_sandbox.references import References, subschemas
from nyxid_sandbox.wire import Json


class Body(NamedTuple):
    request_body_schema: Any = None
    request_content_type: str | None = None
    request_body_required: bool = False


def of_openapi_3(references: References, operation: Json) -> Body:
    body = mapping(references.follow(operation.get("requestBody")), "'requestBody'")
    schemas = {
        media_type: references.inline(mapping(media, repr(media_type)).get("schema"))
        for media_type, media in mapping(body.get("content"), "the request's 'content'").items()
    }
    if not schemas:
        return Body()
    chosen = min(schemas, key=lambda media_type: _rank(media_type, schemas[media_type]))
    return Body(schemas[chosen], chosen, body.get("required") is True)


def _rank(media_type: str, schema: Any) -> tuple[bool, ...]:
    """Sort key for media types: uploads first, then JSON, with a wildcard last in its group."""
    is_upload = (
        is_binary(media_type)
        or is_binary_schema(schema)
        or (essence(media_type).startswith("multipart/") and _holds_a_file(schema))
    )
    is_wildcard = essence(media_type) == "*/*"
    if is_upload:
        return (False, is_wildcard)
    return (True, is_wildcard, media_type != "application/json", not is_json(media_type))


def _holds_a_file(schema: Any) -> bool:
    return is_binary_schema(schema) or any(map(_holds_a_file, subschemas(schema)))


def of_swagger_2(
    references: References, own: list[Json], shared: list[Json], consumes: list[list[str]]
) -> Body:
    """Build the body from an operation's and its path's parameters, and the `consumes` lists.

    NyxID makes no schema of a form's fields, and names a media type even where there is no body.
    """
    body = next((each for each in own + shared if each.get("in") == "body"), None)
    fields = _form_fields(own) or _form_fields(shared)
    schema = references.inline(body.get("schema")) if body else None
    required = any(each.get("required") is True for each in ([body] if body else fields))

    forms = [FORM, MULTIPART] if fields else []
    if any(each.get("type") == "file" for each in fields):
        forms = [MULTIPART]
    binary = is_binary_schema(schema)
    offered = next(filter(None, consumes), [])
    candidates = [
        *(each for form in forms for each in offered if essence(each) == form),
        *(each for each in offered if binary and is_binary(each)),
        *offered,
        *forms,
        "application/octet-stream" if binary else None,
    ]
    return Body(schema, candidates[0], required)


def _form_fields(parameters: list[Json]) -> list[Json]:
    return [each for each in parameters if each.get("in") == "formData"]
