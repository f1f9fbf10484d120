"""A call whose answer is a file: streamed into the storage, never held in memory."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote

from django.conf import settings

from connected_services import caller_files, limits
from connected_services.execution import projection, receipts
from connected_services.execution.projection import Outcome
from connected_services.files import storage
from connected_services.models import Call
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.transport import Arriving, Body, Incomplete
from connected_services.proto.contracts_pb2 import Admission
from foundation import media_types
from foundation.media_types import Kind
from foundation.refusals import Refusal
from foundation.text import one_line

_USE_THE_FILE = (
    'To send it on, put {"$file": file_id} in a body. '
    "Its owner can download it at /api/files/{file_id}."
)


def is_file(arriving: Arriving, call: Call, admission: Admission) -> bool:
    view, headers = admission.view, arriving.headers
    if not arriving.is_success or view.whole_body:
        return arriving.is_success and view.as_file
    is_empty = call.method == "HEAD" or arriving.status == 204
    # Whoever selects from an answer takes it for data, as an object store may not have.
    if not call.is_read or is_empty or view.raw or view.select or view.outline:
        return False
    kind = media_types.kind_of(headers.get("content-type", ""))
    if call.mode != "typed" and kind is Kind.FILE:
        return True
    is_wanted = view.as_file or admission.request.headers.get("accept") == media_types.UNKNOWN
    # A route that gives a file may report an error, or offer a link, as JSON.
    return is_wanted and (kind is not Kind.JSON or "content-disposition" in headers)


def download(answer: Arriving, call: Call, admission: Admission, credential: Credential) -> Outcome:
    try:
        file = caller_files.File(
            _name(answer, admission.request.path),
            one_line(answer.headers.get("content-type"), limits.MEDIA_TYPE_CHARS)
            or media_types.UNKNOWN,
            storage.save(_without(credential, answer.all_of_it(settings.FILE_ARTIFACT_BYTES))),
        )
        # A program's step takes the file into its own run.
        if not admission.view.whole_body:
            caller_files.add((call.owner, call.caller), file)
    except Refusal as refusal:
        return _without_file(call, refusal.code, refusal.message, refusal.next_action)
    except Incomplete as incomplete:
        if incomplete.args[0] is Body.TOO_LARGE:
            message = f"The file is larger than {settings.FILE_ARTIFACT_BYTES} bytes."
            next_action = "Ask an operator to raise AEVATAR_FILE_ARTIFACT_MIB."
            return _without_file(call, "file_artifact_too_large", message, next_action)
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        return _without_file(call, code, "The file was cut short.", projection.READ_AGAIN)
    receipt = receipts.applied()
    receipt.http_status = answer.status
    if admission.view.whole_body:
        return Outcome(receipt, {"file": asdict(file)})
    receipt.next_action = _USE_THE_FILE
    return Outcome(receipt, {"file": file.document()})


def _without(credential: Credential, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A provider can echo the caller's token, and a file cannot be redacted without harm."""
    secret, tail = credential.secret.encode(), b""
    for piece in pieces:
        if secret in (seen := tail + piece):
            message = "The file holds the caller's own credential, so it was not kept."
            next_action = "Ask the owner to stop NyxID forwarding tokens to this service."
            raise Refusal("FILE_HOLDS_CREDENTIAL", message, next_action)
        tail = seen[-len(secret) :]
        yield piece


def _without_file(call: Call, code: str, message: str, next_action: str) -> Outcome:
    """A GET that was declared a write has happened all the same."""
    if call.is_read:
        return projection.failed(code, message, next_action)
    return Outcome(receipts.applied())


def _name(answer: Arriving, path: str) -> str:
    header, name = Message(), unquote(path.rstrip("/").rpartition("/")[2])
    header["content-disposition"] = one_line(answer.headers.get("content-disposition"), 2048)
    with suppress(TypeError, ValueError):
        given = header.get_params([], header="content-disposition")
        # `filename*` is a tuple here, and wins over the plain one that stands in for it.
        names = sorted((v for k, v in given if k == "filename"), key=lambda v: isinstance(v, str))
        name = (names and collapse_rfc2231_value(names[0])) or name
    return one_line(name, limits.FILE_NAME_CHARS) or "file"
