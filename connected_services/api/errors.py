"""Converts any exception that the API can raise to a `Refusal`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.http import Http404
from rest_framework import exceptions

from approvals.errors import ApprovalsError
from connected_services import limits
from foundation.database import Outage, is_outage
from foundation.limits import KIB
from foundation.refusals import Refusal, Unauthorized, Unavailable, invalid_arguments
from foundation.text import one_line

SEE_REFERENCE = "See the reference at /api/docs."


def missing_credential() -> Refusal:
    next_action = "Send an agent's token, or a NyxID credential, as `Authorization: Bearer …`."
    return Unauthorized("NYXID_ACCESS_TOKEN_MISSING", "No credential was sent.", next_action)


def internal_error() -> Refusal:
    return Refusal(
        "INTERNAL_ERROR",
        "The gateway failed while handling this request. A write may have been accepted.",
        "Send the same request under the same idempotency key to learn what became of it.",
        status=500,
    )


def database_unavailable() -> Refusal:
    return Unavailable(
        "DATABASE_UNAVAILABLE",
        "The gateway cannot use its database. A write may have been accepted.",
        "Wait a moment, then send the same request under the same idempotency key.",
        retry_after=1,
    )


def as_refusal(error: Exception) -> Refusal | None:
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
            return missing_credential()
        case exceptions.ValidationError():
            # They may quote the request, and there may be one for each of its fields.
            first = islice(_problems(error.detail), limits.DIAGNOSTICS)
            return invalid_arguments(" ".join(one_line(each, KIB) for each in first))
        case exceptions.APIException():
            code = error.default_code.upper()
            return Refusal(code, str(error), SEE_REFERENCE, status=error.status_code)
        case _ if isinstance(error, Outage) or is_outage(error):
            return database_unavailable()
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
