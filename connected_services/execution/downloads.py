"""Streams an answer that is a file into the storage, without loading it into memory."""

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
from connected_services.nyxid.transport import Body, Incomplete, StreamedAnswer
from connected_services.proto.contracts_pb2 import Admission
from foundation import media_types
from foundation.media_types import Kind
from foundation.refusals import Refusal
from foundation.text import one_line

_USE_THE_FILE = (
    'To send it on, put {"$file": file_id} in a body. '
    "Its owner can download it at /api/files/{file_id}."
)


def is_file(streamed: StreamedAnswer, call: Call, admission: Admission) -> bool:
    view, headers = admission.view, streamed.headers
    if not streamed.is_success or view.whole_body:
        return streamed.is_success and view.as_file
    is_empty = call.method == "HEAD" or streamed.status == 204
    # A caller that selects from an answer wants data, whatever type an object store gave it.
    if not call.is_read or is_empty or view.raw or view.select or view.outline:
        return False
    kind = media_types.kind_of(headers.get("content-type", ""))
    if call.mode != "typed" and kind is Kind.FILE:
        return True
    is_wanted = view.as_file or admission.request.headers.get("accept") == media_types.UNKNOWN
    # A route that gives a file may report an error, or offer a link, as JSON.
    return is_wanted and (kind is not Kind.JSON or "content-disposition" in headers)


def download(
    answer: StreamedAnswer, call: Call, admission: Admission, credential: Credential
) -> Outcome:
    try:
        file = caller_files.File(
            _name(answer, admission.request.path),
            one_line(answer.headers.get("content-type"), limits.MEDIA_TYPE_CHARS)
            or media_types.UNKNOWN,
            storage.save(
                _refuse_if_leaking(credential, answer.strict_pieces(settings.FILE_ARTIFACT_BYTES))
            ),
        )
        # A program's step takes the file into its own run.
        if not admission.view.whole_body:
            caller_files.add((call.owner, call.caller), file)
    except Refusal as refusal:
        return _download_failed(call, refusal.code, refusal.message, refusal.next_action)
    except Incomplete as incomplete:
        if incomplete.args[0] is Body.TOO_LARGE:
            message = f"The file is larger than {settings.FILE_ARTIFACT_BYTES} bytes."
            next_action = "Ask an operator to raise AEVATAR_FILE_ARTIFACT_MIB."
            return _download_failed(call, "file_artifact_too_large", message, next_action)
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        return _download_failed(call, code, "The file was cut short.", projection.READ_AGAIN)
    receipt = receipts.applied()
    receipt.http_status = answer.status
    if admission.view.whole_body:
        return Outcome(receipt, {"file": asdict(file)})
    receipt.next_action = _USE_THE_FILE
    return Outcome(receipt, {"file": file.document()})


def _refuse_if_leaking(credential: Credential, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Pass the pieces through, and raise a Refusal if they contain the caller's credential."""
    # A provider can echo the token, and redacting it would corrupt the file.
    secret, tail = credential.secret.encode(), b""
    for piece in pieces:
        if secret in (seen := tail + piece):
            message = "The file holds the caller's own credential, so it was not kept."
            next_action = "Ask the owner to stop NyxID forwarding tokens to this service."
            raise Refusal("FILE_HOLDS_CREDENTIAL", message, next_action)
        tail = seen[-len(secret) :]
        yield piece


def _download_failed(call: Call, code: str, message: str, next_action: str) -> Outcome:
    """Return the outcome of a failed download: a read fails, but a write was still applied."""
    if call.is_read:
        return projection.failed(code, message, next_action)
    return Outcome(receipts.applied())


def _name(answer: StreamedAnswer, path: str) -> str:
    header, name = Message(), unquote(path.rstrip("/").rpartition("/")[2])
    header["content-disposition"] = one_line(answer.headers.get("content-disposition"), 2048)
    with suppress(TypeError, ValueError):
        given = header.get_params([], header="content-disposition")
        # `filename*` is a tuple here, and takes precedence over the plain `filename`.
        names = sorted((v for k, v in given if k == "filename"), key=lambda v: isinstance(v, str))
        name = (names and collapse_rfc2231_value(names[0])) or name
    return one_line(name, limits.FILE_NAME_CHARS) or "file"
