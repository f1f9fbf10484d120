"""The two URLs that NyxID is given: one for messages, and one for the browser after a consent."""

from http import HTTPStatus
from secrets import token_urlsafe
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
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
from conversations.channels import intake, links, secrets
from conversations.models.channels import Link
from foundation.refusals import Forbidden, Refusal
from foundation.text import one_line

_BROWSER_COOKIE = "aevatar_link"
# In the address, so that a browser that keeps no cookie is not sent round for ever.
_COOKIE_OFFERED = "offered"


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
    browser = request.COOKIES.get(_BROWSER_COOKIE, "")
    if not (browser or _COOKIE_OFFERED in request.GET):
        return _with_cookie(request)
    try:
        link = _consented_link(request, browser)
    except links.Spent as spent:
        problem = {"title": "This address is spent", "problem": spent, "advice": spent.next_action}
        return _page(request, problem, spent.status_code)
    except Refusal as refusal:
        # Whatever went wrong, the state is spent.
        problem = {"title": "Nothing was changed", "problem": refusal, "advice": links.START_AGAIN}
        return _page(request, problem, refusal.status_code)
    if link.expires_at is None:
        return _page(request, {"title": "You are linked", "sender": link.sender, "is_linked": True})
    if not (code := secrets.get(secrets.code(link))):
        # An earlier request from this browser is still with NyxID.
        response = _page(request, {"title": "One moment"})
        response["Refresh"] = 1
        return response
    context = {"sender": link.sender, "code": code, "expires_at": link.expires_at}
    return _page(request, {"title": "One more step"} | context)


def _with_cookie(request: HttpRequest) -> HttpResponse:
    """Mark the browser before anything is spent, since a second press drops the first response."""
    response = redirect(f"{request.path}?{request.GET.urlencode()}&{_COOKIE_OFFERED}=1")
    response.set_cookie(
        _BROWSER_COOKIE,
        token_urlsafe(32),
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _consented_link(request: HttpRequest, browser: str) -> Link:
    state, authorization_code = request.GET.get("state", ""), request.GET.get("code", "")
    # Marked apart, so that a browser that declined is told so again, and never waits for a code.
    mark = browser if authorization_code else browser and f"{browser}:declined"
    try:
        link = links.spend_state(state, mark)
    except links.Spent:
        if opened := links.opened_in(state, browser):
            return opened
        if not authorization_code and links.opened_in(state, mark):
            raise _no_consent(request.GET.get("error", "")) from None
        raise
    if not authorization_code:
        raise _no_consent(request.GET.get("error", ""))
    links.redeem_consent(link, authorization_code)
    return link


def _no_consent(error: str) -> Refusal:
    if error == "access_denied":
        return Forbidden("CHANNEL_LINK_DECLINED", "You declined at NyxID.", "")
    message = f"NyxID did not ask for your consent ({one_line(error, LABEL_CHARS) or 'no reason'})."
    return Refusal("CHANNEL_LINK_REJECTED", message, "")


def _page(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return render(request, "admin/channels/consent.html", context, status=status)
