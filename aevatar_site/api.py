"""Every refusal, whoever raises it, as `{code, message, next_action, details?}`."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.response import Response

from approvals.errors import ApprovalsError
from connected_services.refusals import Refusal, invalid_arguments

SEE_REFERENCE = "See the reference at /api/docs."


def handle_exception(error: Exception, context: Any) -> Response | None:
    refusal = _as_refusal(error)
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
    if not request.path.startswith("/api/"):
        return defaults.server_error(request)
    failure = Refusal(
        "INTERNAL_ERROR",
        "The gateway failed while handling this request. A write may have been accepted.",
        "Send the same request under the same idempotency key to learn what became of it.",
    )
    return JsonResponse(failure.document(), status=500)


def _as_refusal(error: Exception) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case ApprovalsError():
            return Refusal(
                error.default_code, str(error), error.next_action, status=error.status_code
            )
        case Http404() | exceptions.NotFound():
            return Refusal("NOT_FOUND", "There is no such record.", SEE_REFERENCE, status=404)
        case exceptions.NotAuthenticated():
            next_action = "Send a NyxID Agent Key or access token as `Authorization: Bearer …`."
            return Refusal(
                "NYXID_ACCESS_TOKEN_MISSING", "No credential was sent.", next_action, status=401
            )
        case exceptions.ValidationError():
            return invalid_arguments(" ".join(_problems(error.detail)))
        case exceptions.APIException():
            code = error.default_code.upper()
            return Refusal(code, str(error), SEE_REFERENCE, status=error.status_code)
    return None


def _problems(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, problems in detail.items():
            yield from _problems(problems, f"{field}[{name}]" if field else name)
    elif isinstance(detail, list):
        for problem in detail:
            yield from _problems(problem, field)
    else:
        yield str(detail) if field in ("", "non_field_errors") else f"`{field}`: {detail}"
