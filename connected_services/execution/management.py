"""What the executor does differently for a change to NyxID's own records."""

import json

from connected_services import digests, limits
from connected_services.execution import receipts
from connected_services.execution.identifiers import as_resource_id
from connected_services.execution.outcomes import UNAUTHORIZED, is_refusal
from connected_services.models.call import Status
from connected_services.nyxid import management, records
from connected_services.nyxid.catalog import AUTHORITY_DRIFT
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import retry_after
from connected_services.nyxid.transport import Answer
from connected_services.proto.contracts_pb2 import Admission, Receipt
from foundation.digests import digest
from foundation.refusals import Refusal
from foundation.text import one_line

NOT_AN_ADMIN = "NYXID_OPERATION_AUTHORITY_ACCESS_DENIED"
ASK_AN_ADMIN = "Ask an admin of the organisation to make this change."

_LOOK_AGAIN = "Nothing was changed. Look at it again before making a new call."
_IN_NYXID = "Nothing was changed. Ask the person to do this in NyxID itself."
_REFUSALS = {
    401: (Status.ERROR, UNAUTHORIZED, "Get a valid access token from NyxID and call again."),
    403: (Status.DENIED, "NYXID_MANAGEMENT_FORBIDDEN", _IN_NYXID),
    404: (Status.ERROR, management.NOT_FOUND, "Nothing was changed. Check the id or slug."),
    409: (Status.ERROR, "NYXID_MANAGEMENT_CONFLICT", _LOOK_AGAIN),
    429: (Status.ERROR, "NYXID_MANAGEMENT_RATE_LIMITED", "Wait retry_after seconds, then retry."),
}
_REFUSALS_BY_CODE = {
    8103: (Status.DENIED, NOT_AN_ADMIN, ASK_AN_ADMIN),
    # Deleting would take other connections with it, and the person approved only this one.
    11500: (Status.ERROR, "NYXID_CASCADE_CONFIRMATION_REQUIRED", _IN_NYXID),
}
_OTHERWISE = (Status.ERROR, "NYXID_MANAGEMENT_REJECTED", "Nothing was changed. Check the values.")


def request_digest(admission: Admission, owner: str) -> str:
    """Digest a request. For a change to NyxID, include the instance or else the owner."""
    # Without an instance, two people's identical requests change different accounts.
    of_request = digests.request_digest(admission)
    if not admission.selector.HasField("management"):
        return of_request
    subject = admission.instance.user_service_id or owner
    return "v1:" + digest("aevatar.management.v1", [subject, of_request])


def check_instance(admission: Admission, credential: Credential) -> None:
    if not (approved := admission.selector.management.instance_digest):
        return
    try:
        now = records.read_connection(credential, admission.instance.user_service_id)
    except Refusal as refusal:
        if refusal.code != management.NOT_FOUND:
            raise
        now = None
    if now is None or now.identity_digest != approved:
        message = "The service was changed or removed after the person was asked about it."
        raise Refusal(AUTHORITY_DRIFT, message, _LOOK_AGAIN, status=409)


def send(
    admission: Admission, credential: Credential, secret: str, provider_key: str, timeout: float
) -> Answer:
    request = admission.request
    if field := admission.selector.management.secret_field:
        body = json.loads(request.body) | {field: secret}
        request = management.change(request.method, request.path, body)
    return management.send(
        request, credential, idempotency_key=provider_key, timeout=timeout, waits=False
    )


def receipt_for(answer: Answer, secret: str) -> Receipt:
    said = answer.json if isinstance(answer.json, dict) else {}
    if answer.is_success and said.get("deleted") is not False:
        resource_id = as_resource_id(said.get("id"))
        receipt = receipts.applied("" if secret and secret in resource_id else resource_id)
    else:
        code = said["error_code"] if type(said.get("error_code")) is int else None
        receipt = _failure(answer, code)
        receipt.error_message = f"NyxID answered {answer.status}."
        # An echo can be shortened or encoded, so no search for the secret would be sure to find it.
        if secret:
            receipt.error_message += " Its words are left out, in case they quote the credential."
        elif message := one_line(said.get("message"), limits.MESSAGE_CHARS):
            receipt.error_message, receipt.error_message_untrusted = message, True
    receipt.http_status = answer.status
    if (seconds := retry_after(answer)) is not None:
        receipt.retry_after = seconds
    return receipt


def _failure(answer: Answer, nyxid_code: int | None) -> Receipt:
    if not (answer.is_success or is_refusal(answer)):
        return receipts.uncertain("NYXID_CONNECTED_SERVICE_EFFECT_UNVERIFIED", "")
    by_status = _REFUSALS.get(answer.status, _OTHERWISE)
    status, code, next_action = _REFUSALS_BY_CODE.get(nyxid_code or 0, by_status)
    return receipts.not_applied(status, code, "", next_action)
