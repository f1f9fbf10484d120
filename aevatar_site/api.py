"""The API's error handlers. Every error is sent as `{code, message, next_action, details?}`."""

import sys
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework.response import Response

from connected_services.api.errors import (
    SEE_REFERENCE,
    as_refusal,
    database_unavailable,
    internal_error,
)
from foundation.database import is_outage
from foundation.refusals import Refusal


def handle_exception(error: Exception, context: Any) -> Response | None:
    refusal = as_refusal(error)
    if refusal is None:
        return None
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status_code == 401 else {}
    if "retry_after" in refusal.details:
        headers["Retry-After"] = str(refusal.details["retry_after"])
    return Response(refusal.document(), status=refusal.status_code, headers=headers)


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    refusal = Refusal("NOT_FOUND", "There is no such route or record.", SEE_REFERENCE)
    return JsonResponse(refusal.document(), status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    refusal = database_unavailable() if error and is_outage(error) else internal_error()
    is_api = request.path.startswith("/api/")
    response = JsonResponse(refusal.document()) if is_api else defaults.server_error(request)
    response.status_code = refusal.status_code
    return response
