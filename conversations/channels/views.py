"""The two URLs that NyxID is given: one for messages, and one for the browser after a consent."""

from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.formats import read_body
from connected_services.limits import LABEL_CHARS
from connected_services.nyxid import relay
from conversations import limits
from conversations.channels import intake, links
from foundation.refusals import Forbidden, Refusal
from foundation.text import one_line


# It is NyxID's to call, and no part of the API that clients are written against.
@extend_schema(exclude=True)
class RelayView(APIView):
    """Receives relayed messages. The bot owner's token in the callback is never read."""

    authentication_classes = permission_classes = ()

    def post(self, request: Request) -> Response:
        body = read_body(request._request, limits.CALLBACK_BYTES)
        intake.accept(intake.verify(request.headers.get(relay.CALLBACK_TOKEN_HEADER, ""), body))
        return Response(status=HTTPStatus.ACCEPTED)


@never_cache
@require_GET
def link_callback(request: HttpRequest) -> HttpResponse:
    try:
        link = links.spend_state(request.GET.get("state", ""))
        if not (authorization_code := request.GET.get("code")):
            raise _no_consent(request.GET.get("error", ""))
        code = links.redeem_consent(link, authorization_code)
    except links.Spent as spent:
        problem = {"title": "This address is spent", "problem": spent, "advice": spent.next_action}
        return _page(request, problem, spent.status_code)
    except Refusal as refusal:
        # Whatever went wrong, the state is spent.
        problem = {"title": "Nothing was changed", "problem": refusal, "advice": links.START_AGAIN}
        return _page(request, problem, refusal.status_code)
    minutes = limits.LINK_STEP_LIFETIME // timedelta(minutes=1)
    context = {"title": "One more step", "sender": link.sender, "code": code, "minutes": minutes}
    return _page(request, context)


def _no_consent(error: str) -> Refusal:
    if error == "access_denied":
        return Forbidden("CHANNEL_LINK_DECLINED", "You declined at NyxID.", "")
    message = f"NyxID did not ask for your consent ({one_line(error, LABEL_CHARS) or 'no reason'})."
    return Refusal("CHANNEL_LINK_REJECTED", message, "")


def _page(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return render(request, "admin/channels/consent.html", context, status=status)
