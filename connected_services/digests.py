"""The digests of a call. They are stored, so a changed recipe needs a new version."""

from typing import Any

from connected_services import request_bodies
from connected_services.proto.contracts_pb2 import Admission
from foundation.digests import digest
from foundation.media_types import Kind

# These do not change what a write does, and a fresh trace id must not disguise a duplicate.
_INCIDENTAL = (
    "accept",
    "traceparent",
    "tracestate",
    "user-agent",
    "x-correlation-id",
    "x-request-id",
    "x-trace-id",
)


def request_digest(admission: Admission) -> str:
    """Digest what the provider would receive, regardless of the call's mode or key order."""
    request = admission.request
    facts = {
        "user_service_id": admission.instance.user_service_id,
        "method": request.method,
        "path": request.path,
        "query": request.query,
        "headers": {n: text for n, text in request.headers.items() if n not in _INCIDENTAL},
        "body": request_bodies.value_of(request),
        "view": [admission.view.select, admission.view.outline],
    }
    if request.HasField("file"):
        # Its name is not sent.
        facts["body"] = request.file.sha256
    elif facts["body"] is None or request_bodies.kind_of(request) is Kind.JSON:
        return "v1:" + digest("aevatar.request.v1", facts)
    return "v2:" + digest("aevatar.request.v2", facts | {"is_file": request.HasField("file")})


def arguments_digest(tool: str, arguments: dict[str, Any]) -> str:
    return "v1:" + digest("aevatar.arguments.v1", [tool, arguments])


def key_in_batch(key: str, request_digest: str = "") -> str:
    """Derive one call's idempotency key or, without a request, how all the batch's keys begin.

    The call's place and spelling are left out: a repeat may drop, move or reword calls.
    """
    parts = filter(None, (key, request_digest))
    return "v2" + "".join(digest("aevatar.key-in-batch.v2", part)[-64:] for part in parts)


def selector_digest(admission: Admission) -> str:
    if admission.selector.HasField("document"):
        skill = admission.selector.document.skill
        named = [skill.source, skill.skill_id, skill.literal_version, skill.manifest_digest]
        return digest("aevatar.document-selector.v1", [admission.instance.user_service_id, *named])
    published = admission.selector.published
    return digest(
        "aevatar.selector.v1",
        [admission.instance.user_service_id, published.operation_id, published.operation_digest],
    )
