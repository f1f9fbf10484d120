from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services import audit
from connected_services.api import shapes
from connected_services.api.authentication import BearerAuthentication, caller_of
from connected_services.api.waiting import PREFER, preferred_wait, respond
from connected_services.refusals import invalid_arguments
from connected_services.tools import dialects, registry

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="The same as the `idempotency_key` argument.",
)


@extend_schema(tags=["Tools"])
class ToolSetView(APIView):
    authentication_classes = [BearerAuthentication]

    @extend_schema(
        summary="List a set's tools",
        operation_id="list_tools",
        parameters=[OpenApiParameter("dialect", enum=list(dialects.DIALECTS))],
        responses={200: shapes.TOOLS},
    )
    def get(self, request: Request, set_name: str) -> Response:
        dialect = request.query_params.get("dialect")
        if dialect and dialect not in dialects.DIALECTS:
            raise invalid_arguments(f"`dialect` must be one of {', '.join(dialects.DIALECTS)}.")
        define = dialects.DIALECTS[dialect] if dialect else dialects.plain
        return Response({"tools": [define(tool) for tool in registry.get_tool_set(set_name).tools]})


@extend_schema(tags=["Tools"])
class ToolView(APIView):
    authentication_classes = [BearerAuthentication]

    @extend_schema(parameters=[IDEMPOTENCY_KEY, PREFER], request=dict, responses=dict)
    def post(self, request: Request, set_name: str, name: str) -> Response:
        caller, attempt = caller_of(request), audit.Attempt("unknown tool")
        with audit.recording_refusals(caller, attempt):
            tool = registry.get_tool_set(set_name).tool(name)
            attempt.target = tool.name
            context = registry.Context(
                caller,
                set_name,
                attempt,
                idempotency_key=request.META.get("HTTP_IDEMPOTENCY_KEY", ""),
                wait=preferred_wait(request),
            )
            return respond(registry.run(tool, context, request.data))
