"""The receipts whose text the gateway writes itself."""

from connected_services.execution.advice import Advice
from connected_services.models.call import Effect, Status
from connected_services.proto.contracts_pb2 import Receipt
from foundation.refusals import Refusal

DO_NOT_REPEAT = (
    "Do not send this write again. Check the service, or ask its owner to resolve the call."
)
SAFE_TO_REPEAT = "Nothing was changed, so it is safe to try again."
WAIT = "Wait retry_after seconds, then try again."
TOO_MANY_REQUESTS = "NYXID_PROXY_HTTP_429"
RESOLVED_NOT_APPLIED = "RESOLVED_NOT_APPLIED"


def not_started(status: str, next_action: str, code: str = "", message: str = "") -> Receipt:
    return _receipt(status, Effect.NOT_STARTED, code, message, next_action)


def not_applied(status: str, code: str, message: str, next_action: str) -> Receipt:
    return _receipt(status, Effect.NOT_APPLIED, code, message, next_action)


def refused(status: str, refusal: Refusal) -> Receipt:
    return not_applied(status, refusal.code, refusal.message, refusal.next_action)


def uncertain(code: str, message: str) -> Receipt:
    return _receipt(Status.UNCERTAIN, Effect.MAY_HAVE_CHANGED, code, message, DO_NOT_REPEAT)


def applied(resource_id: str = "") -> Receipt:
    return Receipt(status=Status.SUCCESS, effect=Effect.APPLIED, resource_id=resource_id)


def pending() -> Receipt:
    return not_started(Status.PENDING, Advice.POLL.text())


def running() -> Receipt:
    return _receipt(Status.RUNNING, Effect.MAY_HAVE_CHANGED, "", "", Advice.POLL.text())


def approval_required() -> Receipt:
    return not_started(Status.APPROVAL_REQUIRED, Advice.AWAIT_APPROVAL.text())


def authorization_required() -> Receipt:
    return not_started(
        Status.AUTHORIZATION_REQUIRED,
        Advice.RENEW_CREDENTIAL.text(),
        "NYXID_UNAUTHORIZED",
        "The caller's credential expired before the call could be sent.",
    )


def cancelled() -> Receipt:
    return not_applied(Status.CANCELLED, "CALL_CANCELLED", "The call was cancelled unsent.", "")


def unreachable() -> Receipt:
    message = "NyxID could not be reached, so the call was not sent."
    return not_applied(Status.ERROR, "NYXID_UNAVAILABLE", message, SAFE_TO_REPEAT)


def throttled(retry_after: int) -> Receipt:
    message = "NyxID's rate limit stayed used up, so the call did not reach the service."
    receipt = not_applied(Status.ERROR, TOO_MANY_REQUESTS, message, WAIT)
    receipt.http_status, receipt.retry_after = 429, retry_after
    return receipt


def file_lost() -> Receipt:
    message = "A file in the request has been deleted or damaged, so the call was not sent."
    next_action = "Nothing was changed. Upload or download the file again, then make a new call."
    return not_applied(Status.ERROR, "FILE_NOT_FOUND", message, next_action)


def too_late(status: str, message: str) -> Receipt:
    return not_applied(status, "tool_admission_expired", message, SAFE_TO_REPEAT)


def _receipt(status: str, effect: str, code: str, message: str, next_action: str) -> Receipt:
    return Receipt(
        status=status,
        effect=effect,
        error_code=code,
        error_message=message,
        next_action=next_action,
    )
