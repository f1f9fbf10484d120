"""Turning a read's answer into a result that fits, or into a rejection with a way forward."""

from dataclasses import dataclass, field
from typing import Any

from connected_services import expressions, limits
from connected_services.execution import receipts
from connected_services.execution.outcomes import receipt_for
from connected_services.execution.outline import outline
from connected_services.models.call import Status
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Admission, Profile, Receipt, View
from connected_services.text import compact_json, one_line

TOO_LARGE = "NYXID_CONNECTED_SERVICE_READ_TOO_LARGE"
READ_AGAIN = "Reading changes nothing, so it is safe to try again."
_FILE_TYPES = ("audio/", "font/", "image/", "video/", "application/pdf", "application/zip")
_HINT_BYTES = 8 * limits.KIB


@dataclass(frozen=True)
class Outcome:
    receipt: Receipt
    # A read's `data` or `retry_hints`.
    result: dict[str, Any] = field(default_factory=dict)


def read_limit(view: View) -> int:
    return limits.RESPONSE_BYTES if view.select or view.outline else limits.PROJECTION_BYTES


def project(answer: Answer, admission: Admission, room: int) -> Outcome:
    """`room` is what the projection's other fields leave of its size limit."""
    # A success check is for JSON. The same service may also serve text.
    receipt = receipt_for(answer, Profile() if answer.json is None else admission.profile)
    if answer.status == 304:
        outcome = Outcome(receipts.applied(), {"data": None})
    elif receipt.status == Status.SUCCESS:
        outcome = _from_body(answer, admission, room)
    else:
        if receipt.status == Status.UNCERTAIN:
            receipt.status, receipt.next_action = Status.ERROR, READ_AGAIN
        return Outcome(receipt)
    outcome.receipt.http_status = answer.status
    return outcome


def failed(code: str, message: str, next_action: str = READ_AGAIN) -> Outcome:
    return Outcome(receipts.not_applied(Status.ERROR, code, message, next_action))


def _from_body(answer: Answer, admission: Admission, room: int) -> Outcome:
    view = admission.view
    if answer.headers.get("content-type", "").lower().startswith(_FILE_TYPES):
        return _not_text()
    if answer.body is Body.CUT_SHORT:
        return failed("NYXID_CONNECTED_SERVICE_READ_UNVERIFIED", "The answer was cut short.")
    if answer.body is Body.TOO_LARGE:
        return _too_large(admission, fetched=False)
    try:
        data = _data(answer)
        if view.select:
            data = expressions.evaluate(view.select, data)
        if view.outline:
            data = outline(data, room)
        fits = len(compact_json(data)) <= room
    except (UnicodeError, LookupError):
        return _not_text()
    except (ValueError, RecursionError) as error:
        next_action = "Read again with outline: true to see the answer's shape."
        return failed("SELECT_FAILED", f"`select` does not fit the answer: {error}", next_action)
    return (
        Outcome(receipts.applied(), {"data": data}) if fits else _too_large(admission, fetched=True)
    )


def _data(answer: Answer) -> Any:
    if answer.json is not None or answer.content.strip() in (b"", b"null"):
        return answer.json
    return answer.content.decode(answer.encoding)


def _not_text() -> Outcome:
    return failed(
        "NYXID_OPERATION_RESPONSE_MODE_REJECTED",
        "The answer is a file, or text in another encoding than it declares.",
        "Use a request that returns the content or its link as JSON or text.",
    )


def _too_large(admission: Admission, *, fetched: bool) -> Outcome:
    view = admission.view
    limit = limits.PROJECTION_BYTES if fetched else read_limit(view)
    if not (view.select or view.outline):
        guidance = (
            "Repeat the read with outline: true to see its shape, then with a JMESPath `select` "
            "such as items[:20].{id: id, title: title}. Or ask the service for less."
        )
    elif fetched:
        guidance = (
            "Select less: fewer fields, a slice such as items[:10], "
            "or part of a long text with substring(field, `0`, `4000`)."
        )
    else:
        guidance = "`select` cannot help at this size. Ask the service for a page or a filter."
    outcome = failed(TOO_LARGE, f"The result is larger than {limit} bytes.", guidance)
    parameters = [
        {"name": p.name, "required": p.required, "description": one_line(p.description, 120)}
        for p in view.query_parameters
    ]
    outcome.result["retry_hints"] = {
        "reason": "bounded_projection_limit_exceeded",
        "operation_path_template": one_line(admission.selector.published.path_template, 512)
        or None,
        "retry_guidance": guidance,
        "query_parameters": parameters if len(compact_json(parameters)) <= _HINT_BYTES else [],
    }
    return outcome
