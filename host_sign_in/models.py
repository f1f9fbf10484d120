"""Clients and grants, with the methods that Authlib calls on a client, a code and a token.

They do not inherit its mixins, which only name those methods: every process would load Authlib.
"""

import uuid
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from agent_tools.mcp.authorization import SCOPE
from connected_services.callers.agent_tokens import digest
from connected_services.limits import AGENT_NAME_CHARS
from connected_services.models import Agent
from host_sign_in import limits, redirects

GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]


class Client(models.Model):
    """A host, as it describes itself: in a registration, or in a client ID metadata document."""

    # Random, or the document's URL.
    id = models.CharField(primary_key=True, max_length=limits.CLIENT_URL_CHARS)
    name = models.CharField(max_length=AGENT_NAME_CHARS, blank=True)
    redirect_uris = models.JSONField()
    # Empty for a public client.
    secret_digest = models.CharField(max_length=64, blank=True)
    registered_at = models.DateTimeField(null=True, blank=True, db_index=True)
    fetched_at = models.DateTimeField(null=True, blank=True)
    # After this it is kept only while it has a grant.
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.name or "Unnamed host"

    @property
    def publisher(self) -> str:
        """The site that serves its metadata document. It is the only fact that was checked."""
        return urlsplit(self.id).netloc

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> None:
        return None

    def get_allowed_scope(self, scope: str | None) -> str:
        # Whatever a host asks for, what it can reach is its agent's services.
        return SCOPE

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(redirect_uri, each) for each in self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return constant_time_compare(digest(client_secret), self.secret_digest)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (not self.secret_digest)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


class GrantQuerySet(models.QuerySet["Grant"]):
    def live(self) -> "GrantQuerySet":
        return self.filter(is_ended=False, expires_at__gt=timezone.now(), agent__deleted_at=None)


class Grant(models.Model):
    """A person's consent that a host acts as an agent, with its code and its family of tokens."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    client = models.ForeignKey(Client, models.PROTECT, related_name="grants")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    resource = models.CharField(max_length=255)
    redirect_uri = models.CharField(max_length=limits.CLIENT_URL_CHARS)
    state = models.CharField(max_length=limits.OAUTH_STATE_CHARS, blank=True)
    code_challenge = models.CharField(max_length=43)
    code_digest = models.CharField(max_length=64, unique=True)
    # All of a family's refresh tokens start alike, so a rotated one is known without being kept.
    family_digest = models.CharField(max_length=64, blank=True, db_index=True)
    # Empty until the code is exchanged.
    refresh_digest = models.CharField(max_length=64, blank=True)
    access_digest = models.CharField(max_length=64, blank=True, db_index=True)
    issued_at = models.DateTimeField(null=True, blank=True)
    # The access token before this one lasts its time, for requests that overlap a refresh.
    previous_digest = models.CharField(max_length=64, blank=True, db_index=True)
    previous_issued_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # That of its code, and then of its latest refresh token.
    expires_at = models.DateTimeField(db_index=True)
    is_ended = models.BooleanField(default=False)

    objects = GrantQuerySet.as_manager()

    code_challenge_method = "S256"

    def __str__(self) -> str:
        return str(self.pk)

    @property
    def destination(self) -> str:
        return redirects.describe(self.redirect_uri)

    def covers(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.resource}/")

    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> str:
        return SCOPE

    def check_client(self, client: Client) -> bool:
        return self.client_id == client.pk
