"""Converts an answer from the proxy to a receipt. It does no I/O."""

from contextlib import suppress
from http import HTTPStatus

from connected_services import expressions, limits
from connected_services.execution import access_refusals, receipts
from connected_services.execution.advice import NYXID_APPROVAL_REQUIRED, Advice
from connected_services.execution.identifiers import resource_id_in
from connected_services.models.call import Effect, Status
from connected_services.nyxid.errors import (
    NyxIdError,
    may_be_unknown_error,
    proxy_error,
    retry_after,
)
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Admission, Profile, Receipt
from foundation.text import compact_json, one_line

UNAUTHORIZED = "NYXID_UNAUTHORIZED"
_ASK_OWNER = "Ask the owner to allow this in NyxID."
_RECONNECT = "Ask the owner to reconnect the service in NyxID."
_LIST_AGAIN = "The connection has changed. List the services again."
_ASK_OPERATOR = "Nothing was changed. NyxID is not set up for this yet: ask its operator."
_ASK_ABOUT_BILLING = "Nothing was changed. Ask the owner to check their plan and credit in NyxID."
_HTTP_402, _HTTP_503 = "NYXID_PROXY_HTTP_402", "NYXID_PROXY_HTTP_503"
_NEW_CREDENTIAL = "Get a valid credential from NyxID and call again."

# NyxID's codes for a request that it did not pass on.
_NYXID_REFUSALS = {
    1001: (Status.ERROR, UNAUTHORIZED, _NEW_CREDENTIAL),
    2001: (Status.ERROR, UNAUTHORIZED, _NEW_CREDENTIAL),
    1002: (Status.DENIED, "NYXID_PROXY_FORBIDDEN", _ASK_OWNER),
    9000: (Status.DENIED, "NYXID_PROXY_SERVICE_SCOPE_FORBIDDEN", _ASK_OWNER),
    8103: (Status.DENIED, "NYXID_OPERATION_AUTHORITY_ACCESS_DENIED", _ASK_OWNER),
    7000: (Status.DENIED, NYXID_APPROVAL_REQUIRED, _ASK_OWNER),
    7001: (
        Status.DENIED,
        "NYXID_APPROVAL_FAILED",
        "This call is over. Ask the owner before making another.",
    ),
    1003: (Status.ERROR, "NYXID_OPERATION_AUTHORITY_DRIFT", _LIST_AGAIN),
    8001: (Status.ERROR, "SERVICE_NODE_OFFLINE", "Ask the owner to start the service's node."),
    8004: (Status.ERROR, "SERVICE_CREDENTIAL_UNUSABLE", _RECONNECT),
    8106: (Status.ERROR, _HTTP_503, "Ask the organisation to name an admin in NyxID to approve."),
    8100: (Status.ERROR, _HTTP_503, receipts.SAFE_TO_REPEAT),
    **dict.fromkeys((12300, 12900), (Status.ERROR, _HTTP_503, _ASK_OPERATOR)),
    **dict.fromkeys((11300, 11301, 11303, 11307), (Status.ERROR, _HTTP_402, _ASK_ABOUT_BILLING)),
    11302: (Status.ERROR, _HTTP_402, receipts.SAFE_TO_REPEAT),
}
# Only the text tells the causes of code 1000 apart.
_UNUSABLE_CREDENTIAL = ("API key is", "OAuth connection is not complete", "No credential stored")
_WRONG_ROUTE = ("_nyxid_via", "slug")

_PROVIDER_REFUSALS = {
    401: ("NYXID_PROXY_UNAUTHORIZED", _RECONNECT),
    403: (
        "NYXID_PROXY_FORBIDDEN",
        "The account may not do this. Whether it lacks an OAuth scope or only access to this "
        "resource is unverified. Tell the owner what the service said.",
    ),
    429: (receipts.TOO_MANY_REQUESTS, receipts.WAIT),
}
_CORRECT = "Nothing was changed. Correct the request and call again."
_REFUSED = "The service refused the request. Correct it and call again."
_REFUSED_OR_REDIRECTED = (
    "The service refused the request, unless it made the change and then redirected to a missing "
    "page. Check that before you correct the request and call again."
)
_REPORTED_FAILURE = "PROVIDER_REPORTED_FAILURE"
_SUCCESS_FIELDS = ("ok", "success")
_MESSAGE_FIELDS = ("message", "msg", "error", "error_description", "detail", "errors")


def receipt_for(answer: Answer, profile: Profile) -> Receipt:
    if error := proxy_error(answer):
        receipt = _from_nyxid(error, answer.status)
    elif answer.is_success:
        receipt = _from_success(answer, profile)
    else:
        receipt = _from_provider(answer)
    receipt.http_status = answer.status
    if (seconds := retry_after(answer)) is not None:
        receipt.retry_after = seconds
    elif receipt.service_refused and receipt.error_code == receipts.TOO_MANY_REQUESTS:
        receipt.next_action = "Wait a minute, then try again."
    return receipt


def receipt_for_write(answer: Answer, admission: Admission) -> Receipt:
    receipt = receipt_for(answer, admission.profile)
    if receipt.service_refused and answer.status == HTTPStatus.NOT_FOUND:
        if receipt.next_action == _REFUSED:
            receipt.next_action = _REFUSED_OR_REDIRECTED
    elif receipt.status == Status.SUCCESS and _hints_at_failure(answer, admission):
        receipt = _with_provider_message(answer, receipts.uncertain(_REPORTED_FAILURE, ""))
        receipt.http_status = answer.status
    return receipt


def _hints_at_failure(answer: Answer, admission: Admission) -> bool:
    """Whether a 2xx body has `ok` or `success` set to false, and no profile interprets it."""
    # Such a field may describe the write or be part of its record.
    if admission.profile.succeeded_when or admission.view.runs_a_program:
        return False
    fields = answer.json if isinstance(answer.json, dict) else {}
    return any(fields.get(name) is False for name in _SUCCESS_FIELDS)


def _from_nyxid(error: NyxIdError, http_status: int) -> Receipt:
    by_status = f"NYXID_PROXY_HTTP_{http_status}"
    if error.may_have_reached_provider:
        return receipts.uncertain(by_status, error.message)
    if error.code == 7000 and error.approval_id:
        receipt = receipts.not_started(
            Status.APPROVAL_REQUIRED,
            Advice.AWAIT_NYXID_APPROVAL.text(),
            NYXID_APPROVAL_REQUIRED,
            error.message,
        )
    else:
        otherwise = (Status.DENIED if http_status == 403 else Status.ERROR, by_status, _CORRECT)
        status, code, next_action = _NYXID_REFUSALS.get(_cause(error), otherwise)
        receipt = receipts.not_applied(status, code, error.message, next_action)
    receipt.nyxid_approval_id = error.approval_id
    return receipt


def _cause(error: NyxIdError) -> int:
    """Map NyxID's generic code 1000 to the specific code that its message implies."""
    if error.code == 1000 and any(text in error.message for text in _UNUSABLE_CREDENTIAL):
        return 8004
    if error.code == 1000 and any(text in error.message for text in _WRONG_ROUTE):
        return 1003
    return error.code


def _from_success(answer: Answer, profile: Profile) -> Receipt:
    has_body = bool(answer.content) or answer.body is not Body.WHOLE
    if profile.succeeded_when and has_body and (failure := _failure_in_body(answer, profile)):
        return failure
    receipt = receipts.applied(resource_id_in(answer, profile))
    if answer.status == 202:
        receipt.effect = Effect.ACCEPTED
        receipt.next_action = (
            "The provider has only taken this in. Read it back before relying on it."
        )
    return receipt


def _failure_in_body(answer: Answer, profile: Profile) -> Receipt | None:
    has_succeeded = None
    if answer.json is not None:
        with suppress(expressions.ExpressionError):
            has_succeeded = expressions.evaluate(profile.succeeded_when, answer.json)
    if has_succeeded is True:
        return None
    # Calling a 2xx a failure invites a second write, so it takes a plain `false`.
    if has_succeeded is not False:
        message = "This service reports failure in the body, and the body could not be judged."
        return receipts.uncertain("NYXID_CONNECTED_SERVICE_EFFECT_UNVERIFIED", message)
    if not profile.refused_when or expressions.holds(profile.refused_when, answer.json):
        return _refused(answer, _REPORTED_FAILURE, _REFUSED)
    return _with_provider_message(answer, receipts.uncertain(_REPORTED_FAILURE, ""))


def is_refusal(answer: Answer) -> bool:
    """Whether the status shows that the request was rejected: any 4xx except 408."""
    # A 408 may come from a proxy that timed out while the service was still working.
    return 400 <= answer.status < 500 and answer.status != HTTPStatus.REQUEST_TIMEOUT


def _from_provider(answer: Answer) -> Receipt:
    by_status = f"NYXID_PROXY_HTTP_{answer.status}"
    if not is_refusal(answer) or may_be_unknown_error(answer):
        return _with_provider_message(answer, receipts.uncertain(by_status, ""))
    return _refused(answer, *_PROVIDER_REFUSALS.get(answer.status, (by_status, _REFUSED)))


def _refused(answer: Answer, code: str, next_action: str) -> Receipt:
    code, next_action = access_refusals.diagnose(answer.json) or (code, next_action)
    receipt = receipts.not_applied(Status.ERROR, code, "", next_action)
    receipt.service_refused = True
    return _with_provider_message(answer, receipt)


def _with_provider_message(answer: Answer, receipt: Receipt) -> Receipt:
    said = one_line(_provider_message(answer), limits.MESSAGE_CHARS)
    receipt.error_message = said or f"The service answered {answer.status} without a message."
    receipt.error_message_untrusted = bool(said)
    return receipt


def _provider_message(answer: Answer) -> str:
    fields = answer.json if isinstance(answer.json, dict) else {}
    parts = [fields[name] for name in _MESSAGE_FIELDS if fields.get(name)]
    # A 2xx body is the write's response, which a receipt never holds.
    if not (parts or answer.is_success):
        return answer.text or answer.content[: limits.PROJECTION_BYTES].decode(errors="replace")
    return " ".join(p if isinstance(p, str) else compact_json(p).decode() for p in parts)
