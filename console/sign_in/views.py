from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST, require_safe

from connected_services.sign_in import oidc
from console.sign_in import attempts, sessions
from console.sign_in.person import person_of
from foundation.refusals import BadGateway, Forbidden, Refusal, Unavailable

_UNKNOWN_ATTEMPT = Refusal(
    "SIGN_IN_UNKNOWN",
    "This sign-in began in another browser, is over an hour old, or has been used already.",
    "Start again here. Cookies must be allowed for this site.",
)
_DECLINED = Forbidden(
    "SIGN_IN_DECLINED",
    "You declined at NyxID, so you have not been signed in.",
    "To go on, sign in again and choose Allow.",
)


@never_cache
@require_safe
def welcome(request: HttpRequest) -> HttpResponse:
    destination = _destination(request)
    return HttpResponseRedirect(destination) if person_of(request) else _page(request, destination)


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    destination = _destination(request)
    if oidc.missing_settings():
        return _page(request, destination)
    try:
        return HttpResponseRedirect(attempts.begin(request, destination))
    except Refusal as problem:
        return _page(request, destination, _about_sign_in(problem))


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    attempt = attempts.find(request)
    if attempt is None:
        return _page(request, reverse("admin:index"), _UNKNOWN_ATTEMPT)
    destination = attempt.destination
    if request.GET.get("error") == "access_denied":
        return _page(request, destination, _DECLINED)
    try:
        account, tokens = attempts.complete(request, attempt)
    except Refusal as problem:
        return _page(request, destination, _about_sign_in(problem))
    sessions.start(request, account, tokens)
    return HttpResponseRedirect(destination)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    sessions.end(request)
    messages.success(request, "You are signed out of this site. NyxID may still remember you.")
    return redirect("admin:login")


def returning_to_the_form(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Send a form whose session has ended to sign-in, and then back to the page that it is on."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.POST or person_of(request) or request.path == reverse("admin:logout"):
            return view(request, *args, **kwargs)
        # The form's own address may take only a POST.
        page = urlsplit(request.headers.get("Referer", ""))._replace(scheme="", netloc="")
        messages.warning(
            request, "You were signed out, so nothing was done. Sign in, and repeat it."
        )
        return redirect_to_login(page.geturl() or request.get_full_path())

    return guarded


def start_url(destination: str) -> str:
    # The public address, because NyxID returns there and the session's cookie must be sent.
    return f"{settings.PUBLIC_URL}{reverse('sign_in:start')}?{urlencode({'next': destination})}"


def _destination(request: HttpRequest) -> str:
    wanted = request.GET.get("next", "")
    is_local = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_local and wanted.isprintable() else reverse("admin:index")


def _about_sign_in(problem: Refusal) -> Refusal:
    """Reword a refusal for the sign-in page, since its next action is written for agents."""
    if isinstance(problem, oidc.Rejected):
        return problem
    return oidc.unavailable(
        problem.message, Unavailable if problem.status_code == 503 else BadGateway
    )


def _page(request: HttpRequest, destination: str, problem: Refusal | None = None) -> HttpResponse:
    missing = oidc.missing_settings()
    context = {
        "title": "Sign in",
        "start_url": start_url(destination),
        "problem": problem,
        "missing_settings": missing,
        "redirect_uri": oidc.redirect_uri(),
        "scope": oidc.SCOPE,
    }
    status = problem.status_code if problem else 200
    return render(request, "sign_in/welcome.html", context, status=status)
