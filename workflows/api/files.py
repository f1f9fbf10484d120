import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from uuid import UUID

from django.conf import settings
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from connected_services.database import release_connection
from connected_services.files import limits, storage
from connected_services.text import one_line
from workflows.files import access

_RESERVED = re.compile(r'[<>:"|?*]')


@extend_schema(tags=["Runs"])
class FilesView(APIView):
    @extend_schema(summary="List a run's files", operation_id="list_run_files", responses=dict)
    def get(self, request: Request, run_id: UUID) -> Response:
        files = access.list_files(caller_of(request), run_id)
        return Response({"files": [f.ref() | {"url": settings.PUBLIC_URL + f.url} for f in files]})


@extend_schema(tags=["Runs"])
class FileView(APIView):
    @extend_schema(
        summary="Download a run's file",
        operation_id="download_run_file",
        responses={(200, storage.UNKNOWN_TYPE): bytes},
    )
    def get(self, request: Request, run_id: UUID, file_id: UUID) -> StreamingHttpResponse:
        file = access.get_file(caller_of(request), run_id, file_id)
        release_connection()
        blocks = storage.read(file.content)
        # Read now, so that a lost file is refused rather than cut short.
        first = next(blocks)

        def content() -> Iterator[bytes]:
            with closing(blocks):
                yield from chain([first], blocks)

        headers = {
            # Never its own type: a page of this site could load a script from here.
            "Content-Type": storage.UNKNOWN_TYPE,
            "Content-Length": file.size,
            "Content-Disposition": content_disposition_header(True, _safe_name(file.name)),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-store",
        }
        return StreamingHttpResponse(content(), headers=headers)


def _safe_name(name: str) -> str:
    """One that any system can save, visibly, and only in the folder that was chosen."""
    last_part = name.replace("\\", "/").rpartition("/")[2]
    return _RESERVED.sub("_", one_line(last_part, limits.NAME_CHARS)).strip(". ") or "file"
