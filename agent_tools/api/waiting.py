import re

from django.http import HttpRequest
from drf_spectacular.utils import OpenApiParameter
from rest_framework.response import Response

from agent_tools.registry import Reply
from connected_services import limits

PREFER = OpenApiParameter(
    "Prefer",
    location=OpenApiParameter.HEADER,
    description=f"`wait=N`: seconds to wait for the call to end, at most {limits.MAX_WAIT}.",
)
_WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)


def preferred_wait(request: HttpRequest, default: int = limits.DEFAULT_WAIT) -> int:
    preference = _WAIT.search(request.META.get("HTTP_PREFER", ""))
    return min(int(preference[1]), limits.MAX_WAIT) if preference else default


def respond(reply: Reply) -> Response:
    if reply.is_final:
        return Response(reply.document)
    if "call_id" not in reply.document:
        return Response(reply.document, status=202)
    location = f"/api/calls/{reply.document['call_id']}"
    return Response(reply.document, status=202, headers={"Location": location})
