from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from connected_services.callers.caller import Caller
from foundation.shapes import FLAG, OBJECT, TEXT, list_of, object_of

_ME = object_of(
    subject=TEXT, credential_kind=TEXT, caller=TEXT, is_person=FLAG, scopes=list_of(OBJECT)
)

Section = Callable[[Caller], dict[str, Any]]
_sections: list[Section] = []


def register_section(section: Section) -> None:
    """Let a higher app add its fields to the answer."""
    _sections.append(section)


class MeView(APIView):
    @extend_schema(tags=["Callers"], summary="Who is calling", responses={200: _ME})
    def get(self, request: Request) -> Response:
        caller = caller_of(request)
        return Response(
            {
                "subject": caller.subject,
                "credential_kind": caller.kind,
                "caller": caller.agent,
                "is_person": caller.is_person,
                **{name: value for add in _sections for name, value in add(caller).items()},
            }
        )
