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
from connected_services.database import release_connection
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.identity import DISCOVERY, JWKS, USERINFO
from connected_services.refusals import Refusal
from connected_services.sign_in.limits import SUBJECT_CHARS
from connected_services.text import is_identifier, one_line

SCOPE = "openid profile email proxy"
# NyxID answers a dead refresh token with the first two, where the standard has the third.
_FINAL_ERRORS = ("invalid_client", "invalid_request", "invalid_grant")


class Rejected(Refusal):
    """NyxID said no, and would say so again."""

    def __init__(self, error: OAuthError) -> None:
        reason = one_line(f"{error.error}. {error.description}", limits.MESSAGE_CHARS)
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
    client = _client(issuer=_discovered("issuer"), jwks_uri=settings.NYXID_URL + JWKS.path)
    audience = {"aud": {"essential": True, "value": settings.NYXID_CLIENT_ID}}
    with _asking_nyxid():
        answer = client.authorize_access_token(request, claims_options=audience)
        subject, tokens = answer["userinfo"]["sub"], _tokens(answer)
    return _identity(subject, tokens.access), tokens


def refresh(tokens: Tokens) -> Tokens:
    with _asking_nyxid():
        return _tokens(
            _client().fetch_access_token(grant_type="refresh_token", refresh_token=tokens.refresh)
        )


def unavailable(reason: str, *, status: int = 503) -> Refusal:
    return Refusal("NYXID_UNAVAILABLE", reason, "Try again shortly.", status=status)


def _client(**metadata: Any) -> DjangoOAuth2App:
    client: DjangoOAuth2App = OAuth().register(
        "nyxid",
        client_id=settings.NYXID_CLIENT_ID,
        client_secret=settings.NYXID_CLIENT_SECRET,
        access_token_url=f"{settings.NYXID_URL}/oauth/token",
        client_kwargs={
            "scope": SCOPE,
            "code_challenge_method": "S256",
            "token_endpoint_auth_method": "client_secret_post",
            "default_timeout": limits.REFRESH_TIMEOUT,
            # Like every other request to NyxID, these ignore proxy variables and .netrc.
            "trust_env": False,
        },
        **metadata,
    )
    return client


def _discovered(name: str) -> str:
    value = DISCOVERY.read().get(name)
    if not isinstance(value, str):
        raise DISCOVERY.invalid(f"it has no {name}")
    return value


@contextmanager
def _asking_nyxid() -> Iterator[None]:
    release_connection()
    try:
        yield
    except OAuthError as error:
        if error.error in _FINAL_ERRORS:
            raise Rejected(error) from error
        code = one_line(error.error, limits.LABEL_CHARS)
        raise unavailable(f"NyxID gave no token: {code}.", status=502) from error
    except OSError as error:
        raise unavailable("NyxID could not be reached, or failed.") from error
    except (JoseError, jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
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
        one_line(email, limits.IDENTIFIER_CHARS),
    )
