"""Schemas that several responses share, for the OpenAPI document. Tests check them."""

from connected_services.models.call import Effect, ReadBack, Status
from foundation.shapes import FLAG, OBJECT, TEXT, list_of, object_of, or_null, ref

_CALL = {
    "call_id": {"type": "string", "format": "uuid"},
    "replayed": FLAG | {"description": "Nothing was sent now: this is from an earlier call."},
    "http_status": or_null("integer"),
    "approval_request_id": or_null("string"),
    "approval_url": or_null("string"),
    "error_code": or_null("string"),
    "error_message": or_null("string"),
    "error_message_untrusted": FLAG | {"description": "The message is the provider's own text."},
    "next_action": or_null("string"),
    "retry_after": or_null("integer"),
    "provenance": OBJECT,
}
ACCOUNT = {
    "user_service_id": TEXT,
    "service_slug": TEXT,
    "label": TEXT,
    "credential_source": {"enum": ["personal", "org"]},
    "organisation": or_null("string"),
}
OPERATION = {
    "user_service_id": TEXT,
    "service_label": TEXT,
    "operation_id": TEXT,
    "name": TEXT,
    "method": TEXT,
    "path": TEXT,
    "summary": TEXT,
    "risk": {"enum": ["read_only", "write", "destructive"]},
}
PAGE = {"diagnostics": list_of(ref("Diagnostic")), "next_cursor": or_null("string")}
_WRITE_STATUSES = [status for status in Status.values if status != Status.INTERRUPTED]
_READ_STATUSES = ["succeeded", "failed", "retry_required"] + [
    status
    for status in Status.values
    if status not in (Status.SUCCESS, Status.ERROR, Status.UNCERTAIN)
]
_BATCH_STATUSES = [
    *("succeeded", "partly_succeeded", "failed", "uncertain"),
    *("pending", "approval_required", "dry_run"),
]
_NO_DOCUMENT = object_of(
    kind={"enum": ["connected_service_refusal", "connected_service_omitted_result"]},
    status=TEXT,
    next_action=TEXT,
)

COMPONENTS = {
    "Refusal": object_of(code=TEXT, message=TEXT, next_action=TEXT),
    "Diagnostic": object_of(code=TEXT, message=TEXT, next_action=TEXT, count={"type": "integer"}),
    "File": object_of(
        file_id=TEXT, name=TEXT, media_type=TEXT, size_bytes={"type": "integer"}, sha256=TEXT
    ),
    "EffectReceipt": object_of(
        kind={"const": "connected_service_effect_receipt"},
        status={"enum": _WRITE_STATUSES},
        effect={"enum": Effect.values},
        resource_id=or_null("string"),
        identifiers=OBJECT,
        read_back={"enum": [*ReadBack.values, None]},
        **_CALL,
    ),
    "ReadProjection": object_of(
        kind={"const": "connected_service_read_projection"},
        status={"enum": _READ_STATUSES},
        content_boundary={"const": "untrusted_external_data_only"},
        instructions_allowed={"const": False},
        data={},
        file={"oneOf": [ref("File"), {"type": "null"}]},
        next_page=or_null("object"),
        retry_hints=or_null("object"),
        **_CALL,
    ),
    "Batch": object_of(
        kind={"const": "connected_service_batch"},
        status={"enum": _BATCH_STATUSES},
        counts=OBJECT,
        approval_url=or_null("string"),
        open_call_ids=list_of(TEXT),
        next_action=or_null("string"),
        results=list_of(
            {
                "oneOf": [ref(name) for name in ("EffectReceipt", "ReadProjection", "DryRun")]
                + [_NO_DOCUMENT]
            }
        ),
    ),
    "DryRun": object_of(
        kind={"const": "connected_service_dry_run"},
        service=object_of(**ACCOUNT),
        request=OBJECT,
        request_digest=TEXT,
        risk=OPERATION["risk"],
        returns={"enum": ["projection", "receipt"]},
        decision={"enum": ["allow", "ask", "deny"]},
        rule=or_null("object"),
        profile=or_null("string"),
        held_as_duplicate=FLAG,
    ),
}
COMPONENTS["Refusal"]["properties"]["details"] = OBJECT
COMPONENTS["ReadProjection"]["properties"]["kept_answer"] = object_of(
    from_call=TEXT, read_at=TEXT, expires_at=TEXT
)
COMPONENTS["DryRun"]["properties"]["provenance"] = OBJECT
COMPONENTS["Diagnostic"]["properties"] |= dict.fromkeys(
    ("user_service_id", "service_slug", "operation_id", "catalog_slug", "connect_url"), TEXT
)

CALL = {"oneOf": [ref("EffectReceipt"), ref("ReadProjection")]}
TOOLS = object_of(tools=list_of(OBJECT))
