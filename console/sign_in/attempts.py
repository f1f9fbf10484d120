"""Sign-ins that a browser has begun and not finished. They are kept in its session."""

import time
from dataclasses import asdict

from django.http import HttpRequest

from connected_services.nyxid.identity import Account
from connected_services.sign_in import oidc
from connected_services.sign_in.oidc import Attempt, Tokens
from console import limits

_SESSION_KEY = "sign_in_attempts"


def begin(request: HttpRequest, destination: str) -> str:
    """Start a sign-in, and return the address of NyxID's sign-in page."""
    attempt = Attempt(destination)
    url = oidc.authorization_url(attempt)
    _store(request, [*_unexpired(request), attempt][-limits.SIGN_IN_ATTEMPTS :])
    return url


def find(request: HttpRequest) -> Attempt | None:
    """The attempt that the request's `state` names, if this browser began it."""
    state = request.GET.get("state")
    return next((attempt for attempt in _unexpired(request) if attempt.state == state), None)


def complete(request: HttpRequest, attempt: Attempt) -> tuple[Account, Tokens]:
    """Finish a sign-in, given the request with which the browser returns from NyxID."""
    if error := request.GET.get("error"):
        raise oidc.refusal_for(error, request.GET.get("error_description"))
    _store(request, [other for other in _unexpired(request) if other != attempt])
    return oidc.exchange_code(request.GET.get("code", ""), attempt)


def _unexpired(request: HttpRequest) -> list[Attempt]:
    oldest = time.time() - limits.SIGN_IN_ATTEMPT_LIFETIME.total_seconds()
    attempts = (Attempt(**stored) for stored in request.session.get(_SESSION_KEY, []))
    return [attempt for attempt in attempts if attempt.begun_at > oldest]


def _store(request: HttpRequest, attempts: list[Attempt]) -> None:
    request.session[_SESSION_KEY] = [asdict(attempt) for attempt in attempts]
