"""Response shapes for the OpenAPI document. Tests hold the real responses to them."""

from typing import Any

from connected_services.models.call import Effect, ReadBack, Status

_TEXT: dict[str, Any] = {"type": "string"}
_FLAG = {"type": "boolean"}
_OBJECT = {"type": "object"}


def _or_null(kind: str) -> dict[str, Any]:
    return {"type": [kind, "null"]}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{name}"}


_CALL = {
    "call_id": {"type": "string", "format": "uuid"},
    "replayed": _FLAG | {"description": "Nothing was sent now: the key had been used before."},
    "http_status": _or_null("integer"),
    "approval_request_id": _or_null("string"),
    "approval_url": _or_null("string"),
    "error_code": _or_null("string"),
    "error_message": _or_null("string"),
    "error_message_untrusted": _FLAG | {"description": "The message is the provider's own text."},
    "next_action": _or_null("string"),
    "retry_after": _or_null("integer"),
    "provenance": _OBJECT,
}
_ACCOUNT = {
    "user_service_id": _TEXT,
    "service_slug": _TEXT,
    "label": _TEXT,
    "credential_source": {"enum": ["personal", "org"]},
    "organisation": _or_null("string"),
}
_OPERATION = {
    "user_service_id": _TEXT,
    "service_label": _TEXT,
    "operation_id": _TEXT,
    "name": _TEXT,
    "method": _TEXT,
    "path": _TEXT,
    "summary": _TEXT,
    "risk": {"enum": ["read_only", "write", "destructive"]},
}
_PAGE = {"diagnostics": _list(ref("Diagnostic")), "next_cursor": _or_null("string")}
_WRITE_STATUSES = [status for status in Status.values if status != Status.INTERRUPTED]
_READ_STATUSES = ["succeeded", "failed", "retry_required"] + [
    status
    for status in Status.values
    if status not in (Status.SUCCESS, Status.ERROR, Status.UNCERTAIN)
]

COMPONENTS = {
    "Refusal": _object(code=_TEXT, message=_TEXT, next_action=_TEXT),
    "Diagnostic": _object(code=_TEXT, message=_TEXT, next_action=_TEXT, count={"type": "integer"}),
    "File": _object(
        file_id=_TEXT, name=_TEXT, media_type=_TEXT, size_bytes={"type": "integer"}, sha256=_TEXT
    ),
    "EffectReceipt": _object(
        kind={"const": "connected_service_effect_receipt"},
        status={"enum": _WRITE_STATUSES},
        effect={"enum": Effect.values},
        resource_id=_or_null("string"),
        identifiers=_OBJECT,
        read_back={"enum": [*ReadBack.values, None]},
        **_CALL,
    ),
    "ReadProjection": _object(
        kind={"const": "connected_service_read_projection"},
        status={"enum": _READ_STATUSES},
        content_boundary={"const": "untrusted_external_data_only"},
        instructions_allowed={"const": False},
        data={},
        file={"oneOf": [ref("File"), {"type": "null"}]},
        next_page=_or_null("object"),
        retry_hints=_or_null("object"),
        **_CALL,
    ),
    "DryRun": _object(
        kind={"const": "connected_service_dry_run"},
        service=_object(**_ACCOUNT),
        request=_OBJECT,
        request_digest=_TEXT,
        risk=_OPERATION["risk"],
        returns={"enum": ["projection", "receipt"]},
        decision={"enum": ["allow", "ask", "deny"]},
        rule=_or_null("object"),
        profile=_or_null("string"),
        held_as_duplicate=_FLAG,
    ),
}
COMPONENTS["Refusal"]["properties"]["details"] = _OBJECT
COMPONENTS["DryRun"]["properties"]["provenance"] = _OBJECT
COMPONENTS["Diagnostic"]["properties"] |= dict.fromkeys(
    ("user_service_id", "service_slug", "operation_id", "catalog_slug", "connect_url"), _TEXT
)

CALL = {"oneOf": [ref("EffectReceipt"), ref("ReadProjection")]}
ME = _object(
    subject=_TEXT, credential_kind=_TEXT, caller=_TEXT, is_person=_FLAG, scopes=_list(_OBJECT)
)
TOOLS = _object(tools=_list(_OBJECT))
TOOL_RESULTS = {
    "nyxid_service_inventory": _object(
        instances=_list(
            _object(
                **_ACCOUNT,
                service_name=_or_null("string"),
                catalog_slug=_or_null("string"),
                recommended_skill_refs=_list(_OBJECT),
                unpinned_skills=_list(_TEXT),
            )
        ),
        **_PAGE,
    ),
    "nyxid_search_operations": _object(operations=_list(_object(**_OPERATION)), **_PAGE),
    "nyxid_describe_operation": _object(
        **_OPERATION,
        description=_TEXT,
        operation_digest=_TEXT,
        input_schema=_OBJECT,
        returns={"enum": ["projection", "receipt"]},
        request_content_type=_or_null("string"),
        response_content_types=_list(_TEXT),
        returns_file=_FLAG,
    ),
    "nyxid_load_recommended_skill": _object(
        result_type=_TEXT,
        status={"enum": ["success", "failed"]},
        loaded=_FLAG,
        service_instance_id=_TEXT,
        service_label=_TEXT,
        next_action=_or_null("string"),
    ),
    "use_skill": _object(
        result_type=_TEXT,
        skill_name=_TEXT,
        status={"enum": ["success", "not_found", "access_denied", "error"]},
        loaded=_FLAG,
        error=_or_null("string"),
        next_action=_or_null("string"),
    ),
    "nyxid_invoke_operation": {"oneOf": [*CALL["oneOf"], ref("DryRun")]},
    "nyxid_get_call": CALL,
}
