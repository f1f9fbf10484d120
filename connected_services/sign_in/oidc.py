"""NyxID as an OpenID Connect provider."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jwt
from authlib.integrations.django_client import DjangoOAuth2App, OAuth, OAuthError
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from joserfc.errors import JoseError

from connected_services import limits
from connected_services.limits import SUBJECT_CHARS
from connected_services.nyxid import oauth, transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import DISCOVERY, JWKS, USERINFO
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal
from foundation.text import is_identifier, one_line

SCOPE = "openid profile email proxy"
# NyxID answers a dead refresh token with the first two, where the standard has the third.
_FINAL_ERRORS = ("invalid_client", "invalid_request", "invalid_grant")


class Rejected(Refusal):
    """NyxID said no, and would say so again."""

    def __init__(self, error: str, description: object) -> None:
        reason = one_line(f"{error}. {description or ''}", limits.MESSAGE_CHARS)
        super().__init__(
            "SIGN_IN_REJECTED",
            f"NyxID refused the sign-in: {reason}",
            "Try again. If it happens again, ask an operator to check this site's NyxID client.",
        )


@dataclass(frozen=True)
class Tokens:
    access: Credential
    refresh: str = field(repr=False)


@dataclass(frozen=True)
class Identity:
    subject: str
    name: str
    verified_email: str


def missing_settings() -> list[str]:
    needed = ("NYXID_CLIENT_ID", "NYXID_CLIENT_SECRET")
    return [name for name in needed if not getattr(settings, name)]


def redirect_uri() -> str:
    return settings.PUBLIC_URL + reverse("sign_in:callback")


def begin(request: HttpRequest, destination: str) -> str:
    """The address of NyxID's sign-in page. The attempt is remembered in the session."""
    client = _client(authorize_url=_discovered("authorization_endpoint"))
    attempt = client.create_authorization_url(redirect_uri())
    client.save_authorize_data(
        request, redirect_uri=redirect_uri(), destination=destination, **attempt
    )
    return str(attempt["url"])


def destination_of(request: HttpRequest) -> str | None:
    """Where the attempt that NyxID is answering was headed. None if this browser began none."""
    attempt = _client().framework.get_state_data(request.session, request.GET.get("state"))
    return attempt["destination"] if attempt else None


def complete(request: HttpRequest) -> tuple[Identity, Tokens]:
    """For a request that has a `destination_of`."""
    if error := request.GET.get("error"):
        raise _refused(error, request.GET.get("error_description"))
    client = _client(issuer=_discovered("issuer"), jwks=JWKS.read())
    attempt = client.framework.get_state_data(request.session, request.GET["state"])
    client.framework.clear_state_data(request.session, request.GET["state"])
    granted = _grant(
        "authorization_code",
        code=request.GET.get("code", ""),
        redirect_uri=attempt["redirect_uri"],
        code_verifier=attempt["code_verifier"],
    )
    with _reading_tokens():
        claims = client.parse_id_token(
            granted,
            attempt["nonce"],
            claims_options={"aud": {"essential": True, "value": settings.NYXID_CLIENT_ID}},
        )
        if claims is None:
            raise ValueError("There is no ID token.")
        subject, tokens = claims["sub"], _tokens(granted)
    return _identity(subject, tokens.access), tokens


def refresh(tokens: Tokens) -> Tokens:
    granted = _grant("refresh_token", refresh_token=tokens.refresh)
    with _reading_tokens():
        return _tokens(granted)


def unavailable(reason: str, *, status: int = 503) -> Refusal:
    return Refusal("NYXID_UNAVAILABLE", reason, "Try again shortly.", status=status)


def _client(**metadata: Any) -> DjangoOAuth2App:
    """It builds and checks, and is given no address to ask: only `transport` waits out a 429."""
    client: DjangoOAuth2App = OAuth().register(
        "nyxid",
        client_id=settings.NYXID_CLIENT_ID,
        client_kwargs={"scope": SCOPE, "code_challenge_method": "S256"},
        **metadata,
    )
    return client


def _discovered(name: str) -> str:
    value = DISCOVERY.read().get(name)
    if not isinstance(value, str):
        raise DISCOVERY.invalid(f"it has no {name}")
    return value


def _grant(grant_type: str, **fields: str) -> dict[str, Any]:
    client = settings.NYXID_CLIENT_ID, settings.NYXID_CLIENT_SECRET
    try:
        answer = oauth.request_token(grant_type, *client, **fields)
    except transport.TransportError as error:
        raise unavailable(str(error)) from error
    match answer.status, answer.json:
        case 200, dict(granted):
            return granted
        # NyxID calls its own failures `invalid_request` too, so the status decides.
        case 400 | 401, {"error": str(code)}:
            raise _refused(code, answer.json.get("error_description"))
    raise unavailable(f"NyxID answered {answer.status} without a token.", status=502)


def _refused(error: str, description: object) -> Refusal:
    if error in _FINAL_ERRORS:
        return Rejected(error, description)
    return unavailable(f"NyxID gave no token: {one_line(error, limits.LABEL_CHARS)}.", status=502)


@contextmanager
def _reading_tokens() -> Iterator[None]:
    try:
        yield
    except (JoseError, OAuthError, jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
        raise unavailable("NyxID's tokens are incomplete or not valid.", status=502) from error


def _tokens(answer: Mapping[str, Any]) -> Tokens:
    access, refresh_token = Credential(str(answer["access_token"])), answer["refresh_token"]
    if not (isinstance(access.claims["exp"], int) and isinstance(refresh_token, str)):
        raise ValueError("The tokens are malformed.")
    return Tokens(access, refresh_token)


def _identity(subject: str, credential: Credential) -> Identity:
    info = USERINFO.read(credential)
    if info.get("sub") != subject or not is_identifier(subject) or len(subject) > SUBJECT_CHARS:
        raise USERINFO.invalid("its subject is malformed, or is not the one who signed in")
    email = info.get("email") if info.get("email_verified") is True else ""
    return Identity(
        subject,
        one_line(info.get("name"), limits.LABEL_CHARS),
        one_line(email, IDENTIFIER_CHARS),
    )
