"""Reading an invocation's files from its request: base64 inside JSON, or a multipart form."""

import base64
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.core.files.uploadedfile import UploadedFile
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from connected_services.api.file_transfer import declared_length
from connected_services.api.formats import BoundedJSONParser
from connected_services.limits import ARGUMENT_BYTES, FILE_NAME_CHARS, MEDIA_TYPE_CHARS
from foundation.database import release_connection
from foundation.refusals import Refusal, TooManyRequests, invalid_arguments
from workflows import limits
from workflows.api.fields import OPTIONAL
from workflows.runs.files import uploads

_large_invocations = threading.BoundedSemaphore(limits.LARGE_INVOCATIONS)


class InlineUpload(UploadedFile):
    # Django's would be cut down to a base name. A ref gives the name as it was sent.
    name = None


class InlineFile(serializers.Serializer):
    dataBase64 = serializers.CharField(allow_blank=True)
    name = serializers.CharField(**OPTIONAL, max_length=FILE_NAME_CHARS)
    mediaType = serializers.CharField(**OPTIONAL, max_length=MEDIA_TYPE_CHARS)
    sizeBytes = serializers.IntegerField(required=False, allow_null=True)

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        # A text field's own checks walk every character in Python. Decoding is stricter anyway.
        fields["dataBase64"].validators = []
        return fields

    def validate_dataBase64(self, text: str) -> bytes:
        try:
            unwrapped = text.encode("ascii").translate(None, b"\r\n")
            return base64.b64decode(unwrapped, validate=True)
        except ValueError as error:
            problem = "Send standard base64 with its padding, and no `data:` prefix."
            raise serializers.ValidationError(problem) from error

    def validate(self, attrs: dict[str, Any]) -> UploadedFile:
        content, declared = attrs["dataBase64"], attrs.get("sizeBytes")
        if declared not in (None, len(content)):
            problem = f"It is {declared}, but dataBase64 has {len(content)} bytes."
            raise serializers.ValidationError({"sizeBytes": problem})
        return InlineUpload(
            BytesIO(content), attrs.get("name"), attrs.get("mediaType"), len(content)
        )


class InputPart(serializers.Serializer):
    type = serializers.ChoiceField(
        ["file", "image"],
        error_messages={"invalid_choice": "Use `file`. A run's text goes in `prompt`."},
    )
    inlineFile = InlineFile()


class InputParts(serializers.ListField):
    child = InputPart()

    def run_child_validation(self, data: Any) -> list[UploadedFile]:
        uploads.check_count(len(data))
        return [part["inlineFile"] for part in super().run_child_validation(data)]


class JSONWithFiles(BoundedJSONParser):
    max_bytes = limits.INVOCATION_BYTES

    def read(self, stream: IO[Any]) -> bytes:
        content = super().read(stream)
        # Base64 has none of these. A body full of them would take gigabytes to parse.
        if sum(map(content.count, b",[{")) > ARGUMENT_BYTES:
            raise text_too_large()
        return content


class FormWithFiles(MultiPartParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        _checked_length((parser_context or {})["request"])
        try:
            return super().parse(stream, media_type, parser_context)
        except UnicodeError as error:
            raise invalid_arguments("The form is not in the charset that it declares.") from error
        except TooManyFilesSent as error:
            raise uploads.too_many() from error
        except (RequestDataTooBig, TooManyFieldsSent) as error:
            raise text_too_large() from error


def text_too_large() -> Refusal:
    message = f"Apart from its files, the request is larger than {ARGUMENT_BYTES} bytes."
    return Refusal("REQUEST_TOO_LARGE", message, "Send a long text as a file.", status=413)


@contextmanager
def limiting_large_requests(request: Request) -> Iterator[None]:
    """Limit how many large requests are read at once, since each is read into memory whole."""
    if _checked_length(request) <= ARGUMENT_BYTES:
        yield
        return
    release_connection()
    if not _large_invocations.acquire(timeout=limits.LARGE_INVOCATION_WAIT):
        message = "The gateway is receiving too many large uploads. No run was started."
        raise TooManyRequests("TOO_MANY_UPLOADS", message, "Try again in a moment.")
    try:
        yield
    finally:
        _large_invocations.release()


def _checked_length(request: Request) -> int:
    if (length := declared_length(request)) > limits.INVOCATION_BYTES:
        raise uploads.too_large()
    return length
