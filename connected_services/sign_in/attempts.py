"""Sign-ins that a browser has begun and not finished. They are kept in its session."""

import secrets
import time
from dataclasses import asdict, dataclass, field

from django.http import HttpRequest

from connected_services import limits

_SESSION_KEY = "sign_in_attempts"


def _random() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Attempt:
    destination: str
    state: str = field(default_factory=_random)
    nonce: str = field(default_factory=_random)
    verifier: str = field(default_factory=_random, repr=False)
    begun_at: float = field(default_factory=time.time)


def save(request: HttpRequest, attempt: Attempt) -> None:
    _store(request, [*_unexpired(request), attempt][-limits.SIGN_IN_ATTEMPTS :])


def find(request: HttpRequest) -> Attempt | None:
    """The attempt that the request's `state` names, if this browser began it."""
    state = request.GET.get("state")
    return next((attempt for attempt in _unexpired(request) if attempt.state == state), None)


def discard(request: HttpRequest, attempt: Attempt) -> None:
    _store(request, [other for other in _unexpired(request) if other != attempt])


def _unexpired(request: HttpRequest) -> list[Attempt]:
    oldest = time.time() - limits.SIGN_IN_ATTEMPT_LIFETIME.total_seconds()
    attempts = (Attempt(**stored) for stored in request.session.get(_SESSION_KEY, []))
    return [attempt for attempt in attempts if attempt.begun_at > oldest]


def _store(request: HttpRequest, attempts: list[Attempt]) -> None:
    request.session[_SESSION_KEY] = [asdict(attempt) for attempt in attempts]
