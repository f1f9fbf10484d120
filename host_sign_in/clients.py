"""How a host becomes a client: by registering (RFC 7591), or by a client ID metadata document."""

import secrets
from datetime import datetime, timedelta
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidClientError
from authlib.oauth2.rfc7591 import InvalidClientMetadataError, InvalidRedirectURIError
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agent_tools.mcp.authorization import SCOPE
from connected_services.callers.agent_tokens import digest
from connected_services.limits import AGENT_NAME_CHARS
from foundation.database import lock
from foundation.text import one_line, parse_json
from host_sign_in import fetching, limits, redirects
from host_sign_in.models import AUTH_METHODS, GRANT_TYPES, Client

_MINUTE = timedelta(minutes=1)


class TooManyRegistrations(OAuth2Error):
    error = "too_many_requests"
    description = "Too many clients have registered in the last minute. Try again shortly."
    status_code = 429

    def get_headers(self) -> list[tuple[str, str]]:
        return [*super().get_headers(), ("Retry-After", str(_MINUTE.seconds))]


def find(client_id: str) -> Client | None:
    # PostgreSQL fails on a NUL.
    return Client.objects.filter(pk=client_id).first() if client_id.isprintable() else None


def register(body: bytes) -> dict[str, Any]:
    """Register a client, and return the response's document."""
    metadata = _parse(body)
    fields, method = _fields_of(metadata), _auth_method_of(metadata)
    secret = "" if method == "none" else secrets.token_hex(32)
    now = timezone.now()
    with transaction.atomic():
        lock("client-registration")
        recent = Client.objects.filter(registered_at__gt=now - _MINUTE)
        if recent.count() >= limits.REGISTRATIONS_PER_MINUTE:
            raise TooManyRegistrations
        client = Client.objects.create(
            id=secrets.token_hex(16),
            secret_digest=secret and digest(secret),
            registered_at=now,
            **fields,
        )
    return {
        "client_id": client.pk,
        "client_id_issued_at": int(now.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        "client_name": str(client),
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
    }


def prepare_for_consent(client_id: str) -> None:
    """Fetch the client's metadata document, if it has one, and keep it while a person decides.

    Nothing else fetches one, so only a signed-in person can make the gateway send a request.
    """
    client = find(client_id)
    if "://" in client_id:
        if not settings.MCP_METADATA_DOCUMENTS:
            raise InvalidClientError("This gateway does not fetch client ID metadata documents.")
        oldest = timezone.now() - limits.METADATA_MEMORY
        if not (client and client.fetched_at and client.fetched_at > oldest):
            fields = _fields_in_document(client_id) | {"fetched_at": timezone.now()}
            Client.objects.update_or_create(pk=client_id, defaults=fields)
    elif client:
        Client.objects.filter(pk=client.pk).update(expires_at=_expiry())


def _fields_in_document(url: str) -> dict[str, Any]:
    try:
        metadata = _parse(fetching.fetch(url))
        if metadata.get("client_id") != url:
            raise InvalidClientMetadataError("Its client_id is not its own URL.")
        if _auth_method_of(metadata) != "none" or "client_secret" in metadata:
            raise InvalidClientMetadataError("It is public, so its client can have no secret.")
        return _fields_of(metadata)
    except (fetching.Failed, OAuth2Error) as error:
        cause = error.description if isinstance(error, OAuth2Error) else error
        raise InvalidClientError(f"The host's metadata document is unusable. {cause}") from error


def _parse(content: bytes) -> dict[str, Any]:
    if len(content) > limits.CLIENT_METADATA_BYTES:
        size = limits.CLIENT_METADATA_BYTES
        raise InvalidClientMetadataError(f"The metadata is larger than {size} bytes.")
    try:
        metadata = parse_json(content)
    except ValueError:
        metadata = None
    if not isinstance(metadata, dict):
        raise InvalidClientMetadataError("The metadata is not a JSON object.")
    return metadata


def _fields_of(metadata: dict[str, Any]) -> dict[str, Any]:
    """Keep only the name and the redirect URIs. No logo or link of a stranger's is ever shown."""
    uris = metadata.get("redirect_uris")
    if not (isinstance(uris, list) and 0 < len(uris) <= limits.REDIRECT_URIS):
        raise InvalidRedirectURIError(f"redirect_uris must list 1 to {limits.REDIRECT_URIS} URIs.")
    if not all(map(redirects.is_allowed, uris)):
        raise InvalidRedirectURIError(
            "A redirect URI must be https, http to 127.0.0.1, [::1] or localhost, or in an app's "
            f"own scheme, with no user or fragment, in at most {limits.CLIENT_URL_CHARS} "
            "ASCII characters."
        )
    for field, needed in (("grant_types", "authorization_code"), ("response_types", "code")):
        listed = metadata.get(field) or [needed]
        if not (isinstance(listed, list) and needed in listed):
            raise InvalidClientMetadataError(f"{field} must include {needed}.")
    name = one_line(metadata.get("client_name"), AGENT_NAME_CHARS)
    return {"name": name, "redirect_uris": uris, "expires_at": _expiry()}


def _auth_method_of(metadata: dict[str, Any]) -> str:
    method = metadata.get("token_endpoint_auth_method") or "none"
    if method not in AUTH_METHODS:
        known = ", ".join(AUTH_METHODS)
        raise InvalidClientMetadataError(f"token_endpoint_auth_method must be one of {known}.")
    return str(method)


def _expiry() -> datetime:
    return timezone.now() + limits.UNUSED_CLIENT_LIFETIME
