from collections.abc import Mapping
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services import caller_files, limits
from connected_services.api import file_transfer
from connected_services.api.authentication import caller_of
from connected_services.files import names, storage
from connected_services.limits import ARGUMENT_BYTES
from foundation import media_types
from foundation.database import release_connection
from foundation.refusals import Refusal, invalid_arguments
from foundation.shapes import ref

_ONE_FILE = "Send one file in a multipart form, as `curl -F file=@report.pdf` does."
_UNUSABLE_FORM = (ParseError, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent, UnicodeError)
_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}


class FormWithOneFile(MultiPartParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        length = file_transfer.declared_length((parser_context or {})["request"])
        if length > settings.FILE_ARTIFACT_BYTES + ARGUMENT_BYTES:
            raise _too_large()
        release_connection()
        try:
            return super().parse(stream, media_type, parser_context)
        except _UNUSABLE_FORM as error:
            raise invalid_arguments(_ONE_FILE) from error


@extend_schema(tags=["Files"])
class FilesView(APIView):
    parser_classes = [FormWithOneFile]

    @extend_schema(
        summary="Upload a file, to send in a call's body",
        operation_id="upload_file",
        request={media_types.MULTIPART: _FORM},
        responses={201: ref("File")},
    )
    def post(self, request: Request) -> Response:
        uploads = file_transfer.form_files(request)
        if len(uploads) != 1:
            raise invalid_arguments(_ONE_FILE)
        [upload] = uploads
        name, media_type = upload.name or "", names.media_type_of(upload)
        if (upload.size or 0) > settings.FILE_ARTIFACT_BYTES:
            raise _too_large()
        if not names.is_name(name):
            raise invalid_arguments("The file's name must be printable, and not blank.")
        if not names.is_media_type(media_type):
            raise invalid_arguments(
                "The file's Content-Type must be a media type of at most "
                f"{limits.MEDIA_TYPE_CHARS} characters, such as application/pdf."
            )
        file = caller_files.File(name, media_type, storage.save(upload.chunks()))
        caller_files.add(caller_of(request).identity, file)
        return Response(file.document(), status=201)


@extend_schema(tags=["Files"])
class FileView(APIView):
    @extend_schema(
        summary="Download a file",
        operation_id="download_file",
        responses={(200, media_types.UNKNOWN): bytes},
    )
    def get(self, request: Request, file_id: UUID) -> StreamingHttpResponse:
        file = caller_files.get(caller_of(request), file_id)
        return file_transfer.attachment(file.name, file.content)

    @extend_schema(summary="Delete a file", operation_id="delete_file", responses={204: None})
    def delete(self, request: Request, file_id: UUID) -> Response:
        """A call that is still waiting to send it will fail, unsent."""
        caller_files.delete(caller_of(request), file_id)
        return Response(status=204)


def _too_large() -> Refusal:
    message = f"A file may be at most {settings.FILE_ARTIFACT_BYTES} bytes."
    next_action = "Send a smaller one, or ask an operator to raise AEVATAR_FILE_ARTIFACT_MIB."
    return Refusal("FILES_TOO_LARGE", message, next_action, status=413)
