from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from workflows import scopes
from workflows.drift.reports import report_on


@extend_schema(tags=["Binding"])
class DriftView(APIView):
    @extend_schema(summary="Compare a scope's proofs with the live catalog", responses=dict)
    def get(self, request: Request, scope_id: str) -> Response:
        """It reads the catalog once, with the caller's credential, and changes nothing."""
        caller = caller_of(request)
        reports = report_on(caller, scopes.get_scope(caller, scope_id).workflows.all())
        return Response({"workflows": [report.document() for report in reports]})
