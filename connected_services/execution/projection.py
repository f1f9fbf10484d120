"""Converts a read's answer to a result within the size limit, or to an error with advice."""

import base64
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from connected_services import expressions, limits
from connected_services.execution import paging, receipts
from connected_services.execution.outcomes import receipt_for
from connected_services.models.call import Status
from connected_services.nyxid.transport import Answer, Body
from connected_services.proto.contracts_pb2 import Admission, Profile, Receipt, View
from foundation import media_types
from foundation.limits import IDENTIFIER_CHARS, KIB
from foundation.media_types import Kind
from foundation.text import compact_json, json_fits, one_line

NOT_TEXT = "NYXID_OPERATION_RESPONSE_MODE_REJECTED"
TOO_LARGE = "NYXID_CONNECTED_SERVICE_READ_TOO_LARGE"
SELECT_FAILED = "SELECT_FAILED"
READ_AGAIN = "Reading changes nothing, so it is safe to try again."
_SELECT_ADVICE_BYTES = 512
_HINT_BYTES = 8 * KIB
SHRINK_IT = (
    "The same read with `find` gives only the items or lines that hold a word. With outline: true "
    "it gives the answer's shape, for a JMESPath `select` such as "
    "items[:20].{id: id, title: title}. The service may also have a filter."
)
# 2,000 characters fit even if each needs a six-byte escape.
_SELECT_LESS = (
    "Select less: fewer fields, a slice such as items[:10], or part of a long text with "
    "substring(field, `0`, `2000`), where the field is @ if the whole answer is text. "
    "find_text(field, 'word')[:20] searches a text, and from_base64(field) decodes one."
)
_ASK_FOR_LESS = "`select` cannot help at this size. Ask the service for a page or a filter."
_READ_AS_A_FILE = (
    "A delegated request with the header Accept: application/octet-stream, "
    "and without `select` or `outline`, gets it as a file."
)
_ABSENT_NAMES = (
    "`select` read names that are nowhere in the answer, as null: {}. Text goes in 'single quotes'."
)
_PICKED_NOTHING = (
    "This picked nothing. If that is unexpected, check the answer's shape with outline: true."
)
_SAMPLED_ITEMS = 20
# Depth and keys per object, from the most detailed outline to one that always fits.
_DETAIL = ((8, 200), (5, 100), (4, 60), (3, 60), (2, 60), (1, 100), (1, 20), (0, 0))
_TYPE_NAMES = {bool: "boolean", int: "integer", type(None): "null"}


@dataclass(frozen=True)
class Outcome:
    receipt: Receipt
    # A read's `data`, `file`, `next_page` or `retry_hints`.
    result: dict[str, Any] = field(default_factory=dict)
    # NyxID could not be reached, or rate-limited the request.
    may_go_later: bool = False


def read_limit(view: View) -> int:
    reads_more = view.select or view.outline or view.whole_body or view.raw
    return limits.RESPONSE_BYTES if reads_more else limits.PROJECTION_BYTES


def project(answer: Answer, admission: Admission, room: int) -> Outcome:
    """Return a read's outcome, with at most `room` bytes of data."""
    if admission.view.raw:
        return _raw(answer)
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
    if receipt.HasField("retry_after"):
        outcome.receipt.retry_after = receipt.retry_after
    return outcome


def can_select_again(answer: Answer, outcome: Outcome) -> bool:
    """Whether the whole answer arrived and was data, even if this `select` did not suit it."""
    receipt = outcome.receipt
    was_data = receipt.status == Status.SUCCESS or receipt.error_code in (SELECT_FAILED, TOO_LARGE)
    return was_data and answer.body is Body.WHOLE and bool(answer.content)


def failed(code: str, message: str, next_action: str = READ_AGAIN) -> Outcome:
    return Outcome(receipts.not_applied(Status.ERROR, code, message, next_action))


def _raw(answer: Answer) -> Outcome:
    """Return the body as base64, even for an error, which the gateway itself parses."""
    if answer.is_success and answer.body is Body.CUT_SHORT:
        return failed("NYXID_CONNECTED_SERVICE_READ_UNVERIFIED", "The answer was cut short.")
    if answer.is_success and answer.body is Body.TOO_LARGE:
        return failed(TOO_LARGE, f"The answer is larger than {limits.RESPONSE_BYTES} bytes.", "")
    receipt = receipt_for(answer, Profile())
    if receipt.status == Status.UNCERTAIN:
        receipt.status, receipt.next_action = Status.ERROR, READ_AGAIN
    return Outcome(receipt, {"base64": base64.b64encode(answer.content).decode()})


def _from_body(answer: Answer, admission: Admission, room: int) -> Outcome:
    view = admission.view
    if answer.content and _has_binary_type(answer):
        return not_text(answer)
    if answer.body is Body.CUT_SHORT:
        return failed("NYXID_CONNECTED_SERVICE_READ_UNVERIFIED", "The answer was cut short.")
    if answer.body is Body.TOO_LARGE:
        if view.select or view.outline or _declared_length(answer) > limits.RESPONSE_BYTES:
            return _too_large(admission, limits.RESPONSE_BYTES, _ASK_FOR_LESS)
        return _too_large(admission, limits.PROJECTION_BYTES, SHRINK_IT)
    if answer.text is None:
        return not_text(answer)
    is_json = answer.json is not None or answer.text.strip() in ("", "null")
    data = answer.json if is_json else answer.text
    more = None if view.outline else paging.next_page(answer, admission)
    room -= len(compact_json(more)) if more else 0
    outcome = (_selection if view.select else _fitted)(data, admission, room)
    if more and outcome.receipt.status == Status.SUCCESS:
        advice, outcome.result["next_page"] = more
        outcome.receipt.next_action = f"{advice} {outcome.receipt.next_action}".strip()
    return outcome


def _has_binary_type(answer: Answer) -> bool:
    """Whether the media type is never text."""
    # application/octet-stream does not count: object stores serve JSON and text with it too.
    content_type = answer.headers.get("content-type", "")
    return media_types.essence(content_type).startswith(media_types.NEVER_TEXT)


def _selection(data: Any, admission: Admission, room: int) -> Outcome:
    try:
        selected = expressions.evaluate(admission.view.select, data, expressions.FOR_SELECT)
        outcome = _fitted(selected, admission, room - _SELECT_ADVICE_BYTES)
    except (ValueError, RecursionError) as error:
        next_action = "Read again with outline: true and no `select` to see the answer's shape."
        return failed(SELECT_FAILED, f"`select` does not fit the answer: {error}", next_action)
    # JMESPath answers a misspelt name with nothing, which would pass for "there is none".
    if data and selected in (None, []):
        outcome.receipt.next_action = _PICKED_NOTHING
    if outcome.receipt.status == Status.SUCCESS and (
        absent := expressions.names_absent_from(data, admission.view.select)
    ):
        advice = _ABSENT_NAMES.format(one_line(", ".join(absent), limits.LABEL_CHARS))
        outcome.receipt.next_action = f"{outcome.receipt.next_action} {advice}".strip()
    return outcome


def _fitted(data: Any, admission: Admission, room: int) -> Outcome:
    view = admission.view
    if view.outline:
        return Outcome(receipts.applied(), {"data": outline(data, room)})
    # A selection can be far larger than the answer, so it is not written out to be measured.
    if json_fits(data, room) if view.select else len(compact_json(data)) <= room:
        return Outcome(receipts.applied(), {"data": data})
    guidance = _SELECT_LESS if view.select else SHRINK_IT
    return _too_large(admission, limits.PROJECTION_BYTES, guidance)


def _declared_length(answer: Answer) -> int:
    length = answer.headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


def not_text(answer: Answer) -> Outcome:
    if media_types.kind_of(answer.headers.get("content-type", "")) is Kind.FILE:
        message = "The answer is a file, and this call asked for data."
    else:
        message = f"The answer is not text in the charset {one_line(answer.encoding, 40)}."
    return failed(NOT_TEXT, message, _READ_AS_A_FILE)


def _too_large(admission: Admission, limit: int, guidance: str) -> Outcome:
    outcome = failed(TOO_LARGE, f"The result is larger than {limit} bytes.", guidance)
    parameters = [
        {"name": p.name, "required": p.required, "description": one_line(p.description, 120)}
        for p in admission.view.query_parameters
    ]
    outcome.result["retry_hints"] = {
        "reason": "bounded_projection_limit_exceeded",
        "operation_path_template": one_line(admission.selector.published.path_template, 512)
        or None,
        "retry_guidance": guidance,
        "query_parameters": parameters if len(compact_json(parameters)) <= _HINT_BYTES else [],
    }
    return outcome


def outline(data: Any, room: int) -> Any:
    """Return the shape of a large answer: keys, types and lengths, and no values."""
    shapes = (_shape(data, depth, width) for depth, width in _DETAIL)
    return next(shape for shape in shapes if len(compact_json(shape)) <= room)


def _shape(value: Any, depth: int, width: int) -> Any:
    if isinstance(value, str):
        return {"type": "string", "length": len(value)}
    if not isinstance(value, dict | list):
        return _TYPE_NAMES.get(type(value), "number")
    kind = "object" if isinstance(value, dict) else "array"
    shape: dict[str, Any] = {"type": kind, "length": len(value)}
    if depth and isinstance(value, dict):
        shape["keys"] = {
            key[:IDENTIFIER_CHARS]: _shape(item, depth - 1, width)
            for key, item in islice(value.items(), width)
        }
    elif depth and value:
        shape["items"] = _shape(_typical(value[:_SAMPLED_ITEMS]), depth - 1, width)
    return shape


def _typical(items: list[Any]) -> Any:
    """Return a representative item. For objects, merge the keys that any of them fills."""
    objects = [item for item in items if isinstance(item, dict)]
    if not objects:
        return next((item for item in items if item is not None), None)
    merged: dict[str, Any] = {}
    for item in objects:
        merged |= {key: value for key, value in item.items() if merged.get(key) in (None, [], {})}
    return merged
