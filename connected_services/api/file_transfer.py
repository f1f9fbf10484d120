"""Helpers for the routes that receive and serve files."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from django.core.files.uploadedfile import UploadedFile
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from connected_services.files import names, storage
from connected_services.limits import ARGUMENT_BYTES
from foundation import media_types
from foundation.database import release_connection
from foundation.refusals import Refusal


def declared_length(request: Request) -> int:
    declared = request.META.get("CONTENT_LENGTH") or ""
    length = int(declared) if declared.isdecimal() else 0
    # The server has read only so much of a chunked body.
    if length > ARGUMENT_BYTES and "HTTP_TRANSFER_ENCODING" in request.META:
        message = f"A chunked request body may be at most {ARGUMENT_BYTES} bytes."
        raise Refusal("REQUEST_TOO_LARGE", message, "Send a Content-Length header.", status=413)
    return length


def form_files(request: Request) -> list[UploadedFile]:
    """Return every uploaded file, from any field of the form."""
    return [file for _, files in request.FILES.lists() for file in files]


def attachment(name: str, content: storage.Content) -> StreamingHttpResponse:
    release_connection()
    blocks = storage.read(content)
    # Read now, so that a lost file is refused rather than cut short.
    first = next(blocks)

    def stream() -> Iterator[bytes]:
        with closing(blocks):
            yield from chain([first], blocks)

    headers = {
        # Never its own type: a page of this site could load a script from here.
        "Content-Type": media_types.UNKNOWN,
        "Content-Length": content.size,
        "Content-Disposition": content_disposition_header(True, names.safe_to_save(name)),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    return StreamingHttpResponse(stream(), headers=headers)
