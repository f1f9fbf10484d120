from django.http import HttpRequest
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agent_tools import dialects, registry, shapes
from agent_tools.api.waiting import PREFER, preferred_wait, respond
from connected_services import audit, limits
from connected_services.api.authentication import BearerAuthentication, caller_of
from foundation.refusals import invalid_arguments

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="The same as the `idempotency_key` argument.",
)


def narrowing_of(request: HttpRequest) -> registry.Narrowing:
    services, query = request.GET.getlist("service"), request.GET.get("query", "")
    if len(query) > limits.SEARCH_QUERY_CHARS:
        raise invalid_arguments(f"`query` must be at most {limits.SEARCH_QUERY_CHARS} characters.")
    return registry.Narrowing(tuple(filter(None, services)), query)


@extend_schema(tags=["Tools"])
class ToolSetView(APIView):
    authentication_classes = [BearerAuthentication]

    @extend_schema(
        summary="List a set's tools",
        operation_id="list_tools",
        parameters=[
            OpenApiParameter("dialect", enum=list(dialects.DIALECTS)),
            OpenApiParameter("service", many=True, description="For `operations`: an id or slug."),
            OpenApiParameter("query", description="For `operations`: words that must all match."),
        ],
        responses={200: shapes.TOOLS},
    )
    def get(self, request: Request, set_name: str) -> Response:
        dialect = request.query_params.get("dialect")
        if dialect and dialect not in dialects.DIALECTS:
            raise invalid_arguments(f"`dialect` must be one of {', '.join(dialects.DIALECTS)}.")
        define = dialects.DIALECTS[dialect] if dialect else dialects.plain
        offer = registry.get_tool_set(set_name).offer(caller_of(request), narrowing_of(request))
        listed = {"tools": [define(tool) for tool in offer.tools]}
        return Response(
            listed | {"diagnostics": offer.diagnostics} if offer.diagnostics else listed
        )


@extend_schema(tags=["Tools"])
class ToolView(APIView):
    authentication_classes = [BearerAuthentication]

    @extend_schema(
        summary="Run any tool, such as one of `operations`",
        operation_id="run_tool",
        parameters=[IDEMPOTENCY_KEY, PREFER],
        request=dict,
        responses=dict,
    )
    def post(self, request: Request, set_name: str, name: str) -> Response:
        caller = caller_of(request)
        with audit.recording_refusals(caller, audit.Attempt("unknown tool")):
            tool_set = registry.get_tool_set(set_name)
        reply = registry.call_tool(
            caller,
            tool_set,
            name,
            lambda: request.data,
            idempotency_key=request.META.get("HTTP_IDEMPOTENCY_KEY", ""),
            wait=preferred_wait(request),
        )
        return respond(reply)
