from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api import shapes
from connected_services.api.authentication import caller_of


class MeView(APIView):
    @extend_schema(tags=["Callers"], summary="Who is calling", responses={200: shapes.ME})
    def get(self, request: Request) -> Response:
        caller = caller_of(request)
        return Response(
            {
                "subject": caller.subject,
                "credential_kind": caller.kind,
                "caller": caller.agent,
                "is_person": caller.is_person,
            }
        )
