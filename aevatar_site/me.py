"""GET /api/me: who the caller is, and which workflow scopes they belong to."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from connected_services.callers.names import name_of
from connected_services.models.agent import MANAGED
from foundation.shapes import FLAG, OBJECT, TEXT, list_of, object_of
from workflows.api.scopes import scopes_of_caller

_ME = object_of(
    subject=TEXT,
    credential_kind=TEXT,
    caller=TEXT,
    name=TEXT,
    is_person=FLAG,
    scopes=list_of(OBJECT),
)


class MeView(APIView):
    @extend_schema(tags=["Callers"], summary="Who is calling", responses={200: _ME})
    def get(self, request: Request) -> Response:
        caller = caller_of(request)
        return Response(
            {
                "subject": caller.subject,
                "credential_kind": "agent_token"
                if caller.agent.startswith(MANAGED)
                else caller.kind,
                "caller": caller.agent,
                "name": name_of(*caller.identity),
                "is_person": caller.is_person,
                **scopes_of_caller(caller),
            }
        )
