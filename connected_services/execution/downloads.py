"""A call whose answer is a file: streamed into the storage, never held in memory."""

from contextlib import suppress
from dataclasses import asdict
from email.message import Message
from urllib.parse import unquote

from django.conf import settings

from connected_services.execution import projection, receipts
from connected_services.execution.projection import Outcome
from connected_services.files import limits, storage
from connected_services.models import Call
from connected_services.nyxid.transport import Arriving, Body, Incomplete
from connected_services.proto.contracts_pb2 import Admission
from connected_services.text import one_line


def is_file(arriving: Arriving, admission: Admission) -> bool:
    return arriving.is_success and admission.view.as_file


def download(answer: Arriving, call: Call, admission: Admission) -> Outcome:
    is_read = call.is_read
    try:
        content = storage.save(answer.all_of_it(settings.FILE_ARTIFACT_BYTES))
    except storage.StorageFailed as failure:
        return _without_file(failure.code, failure.message, is_read)
    except Incomplete as incomplete:
        if incomplete.args[0] is Body.TOO_LARGE:
            message = f"The file is larger than {settings.FILE_ARTIFACT_BYTES} bytes."
            return _without_file("file_artifact_too_large", message, is_read)
        code = "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"
        return _without_file(code, "The file was cut short.", is_read)
    receipt = receipts.applied()
    receipt.http_status = answer.status
    file = {
        "name": _name(answer, admission.request.path),
        "media_type": one_line(answer.headers.get("content-type"), limits.MEDIA_TYPE_CHARS)
        or storage.UNKNOWN_TYPE,
        "content": asdict(content),
    }
    return Outcome(receipt, {"file": file})


def _without_file(code: str, message: str, is_read: bool) -> Outcome:
    """A GET that was declared a write has happened all the same."""
    return projection.failed(code, message) if is_read else Outcome(receipts.applied())


def _name(answer: Arriving, path: str) -> str:
    header, name = Message(), unquote(path.rstrip("/").rpartition("/")[2])
    header["content-disposition"] = one_line(answer.headers.get("content-disposition"), 2048)
    with suppress(TypeError, ValueError):
        name = header.get_filename() or name
    return one_line(name, limits.NAME_CHARS) or "file"
