"""Returns an answer's whole body, for a caller that is a program."""

from connected_services import limits
from connected_services.execution import projection
from connected_services.execution.outcomes import receipt_for, receipt_for_write
from connected_services.execution.projection import Outcome
from connected_services.models.call import Status
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Admission, Profile


def whole_body(answer: Answer, admission: Admission, *, is_read: bool) -> Outcome:
    """Return the receipt with the body as text. An unusable body fails a read, but not a write."""
    receipt = (
        receipt_for(answer, admission.profile) if is_read else receipt_for_write(answer, admission)
    )
    if is_read and receipt.status == Status.UNCERTAIN:
        receipt = receipt_for(answer, Profile())
    if is_read and receipt.status == Status.UNCERTAIN:
        receipt.status, receipt.next_action = Status.ERROR, projection.READ_AGAIN
    if not answer.is_success:
        return Outcome(receipt)
    body = _text_of(answer)
    if isinstance(body, str):
        return Outcome(receipt, {"body": body})
    return body if is_read else Outcome(receipt)


def _text_of(answer: Answer) -> str | Outcome:
    if answer.body is Body.TOO_LARGE:
        message = f"The answer is larger than {limits.RESPONSE_BYTES} bytes."
        return projection.failed("NYXID_PROXY_RESPONSE_TOO_LARGE", message, "Ask for less.")
    if answer.body is Body.CUT_SHORT:
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        return projection.failed(code, "The answer was cut short.")
    return projection.not_text(answer) if answer.text is None else answer.text
