from uuid import UUID

from django.conf import settings
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from connected_services.api.file_transfer import attachment
from foundation import media_types
from workflows.runs.files import access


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
        responses={(200, media_types.UNKNOWN): bytes},
    )
    def get(self, request: Request, run_id: UUID, file_id: UUID) -> StreamingHttpResponse:
        file = access.get_file(caller_of(request), run_id, file_id)
        return attachment(file.name, file.content)
