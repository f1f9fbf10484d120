"""NyxID's management records. Only the fields named here are read, and their text is bounded."""

from dataclasses import dataclass, fields
from typing import Any, Self
from urllib.parse import urlsplit

from connected_services import limits
from connected_services.nyxid import management
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.management import route
from connected_services.proto.contracts_pb2 import Organisation, ServiceInstance
from foundation.digests import digest
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import UNNAMED_SERVICE, one_line

Row = dict[str, Any]

# The fields that identify the connection that a person approved. Label and health are left out.
_IDENTITY = (
    *("id", "slug", "catalog_service_id", "endpoint_id", "endpoint_url", "api_key_id"),
    *("auth_method", "auth_key_name", "node_id", "is_active", "auto_connected"),
)
_AUTHORITY = ("type", "org_id", "role", "allowed")


@dataclass(frozen=True)
class Record:
    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(**{field.name: _value(row.get(field.name), field.type) for field in fields(cls)})


@dataclass(frozen=True)
class Connection(Record):
    """A connected service, whether or not it is ready. NyxID calls it a key."""

    id: str
    slug: str
    label: str
    name: str
    catalog_service_id: str
    catalog_service_slug: str
    org_id: str
    org_name: str
    role: str
    is_active: bool | None
    status: str
    credential_type: str
    api_key_id: str
    expires_at: str
    endpoint_url: str
    node_id: str
    node_status: str
    auto_connected: bool | None
    forward_access_token: bool | None
    inject_delegation_token: bool | None
    delegation_token_scope: str
    identity_digest: str

    @classmethod
    def of(cls, row: Row) -> Self:
        source = row.get("credential_source")
        source = source if isinstance(source, dict) else {}
        identity = [row.get(name) or None for name in _IDENTITY]
        identity += [source.get(name) or None for name in _AUTHORITY]
        derived = {
            **{name: source.get(name) for name in ("org_id", "org_name", "role")},
            "endpoint_url": _without_secrets(row.get("endpoint_url")),
            "identity_digest": "v1:" + digest("aevatar.instance.v1", ascii(identity)),
        }
        return super().of(row | derived)

    @property
    def instance(self) -> ServiceInstance:
        return ServiceInstance(
            user_service_id=self.id,
            service_slug=self.slug,
            label=one_line(self.label, limits.LABEL_CHARS) or UNNAMED_SERVICE,
            catalog_service_id=self.catalog_service_id,
            catalog_slug=self.catalog_service_slug,
            organisation=self.organisation,
            node_id=self.node_id,
        )

    @property
    def organisation(self) -> Organisation | None:
        name = one_line(self.org_name, limits.LABEL_CHARS)
        return Organisation(id=self.org_id, name=name, role=self.role) if self.org_id else None


@dataclass(frozen=True)
class ApprovalRequest(Record):
    id: str
    status: str
    service_name: str
    service_slug: str
    requester_type: str
    requester_label: str
    operation_summary: str
    action_description: str
    approval_mode: str
    created_at: str
    decided_at: str


@dataclass(frozen=True)
class ApprovalGrant(Record):
    id: str
    service_id: str
    service_name: str
    requester_type: str
    requester_id: str
    requester_label: str
    scope: str
    granted_at: str
    expires_at: str


@dataclass(frozen=True)
class ApprovalConfig(Record):
    service_id: str
    user_service_id: str
    service_name: str
    approval_required: bool | None
    approval_mode: str
    default_effect: str


@dataclass(frozen=True)
class AgentKey(Record):
    id: str
    name: str
    is_active: bool | None
    expires_at: str
    allow_all_services: bool | None
    allowed_service_ids: frozenset[str]
    rotation_predecessor_id: str


def read_connections(credential: Credential) -> list[Connection]:
    rows, _ = management.read_list(credential, "list of services", route("keys"), "keys")
    return [Connection.of(row) for row in rows]


def read_connection(credential: Credential, user_service_id: str) -> Connection:
    found = Connection.of(management.read(credential, "service", route("keys", user_service_id)))
    # The route also takes a slug, which two accounts can share.
    if found.id != user_service_id:
        raise management.not_found("service")
    return found


def read_approval_requests(
    credential: Credential, **query: str | int
) -> tuple[list[ApprovalRequest], int]:
    name, path = "list of approval requests", route("approvals", "requests")
    rows, total = management.read_list(credential, name, path, "requests", **query)
    return [ApprovalRequest.of(row) for row in rows], total


def read_approval_request(credential: Credential, request_id: str) -> ApprovalRequest:
    path = route("approvals", "requests", request_id)
    return ApprovalRequest.of(management.read(credential, "approval request", path))


def read_approval_grants(credential: Credential, **query: int) -> tuple[list[ApprovalGrant], int]:
    name, path = "list of grants", route("approvals", "grants")
    rows, total = management.read_list(credential, name, path, "grants", **query)
    return [ApprovalGrant.of(row) for row in rows], total


def read_approval_configs(credential: Credential) -> list[ApprovalConfig]:
    name, path = "list of approval settings", route("approvals", "service-configs")
    rows, _ = management.read_list(credential, name, path, "configs")
    return [ApprovalConfig.of(row) for row in rows]


def read_agent_keys(credential: Credential) -> list[AgentKey]:
    """Return the Agent Keys that have not been revoked."""
    rows, _ = management.read_list(credential, "list of Agent Keys", route("api-keys"), "keys")
    return [key for key in map(AgentKey.of, rows) if key.id and key.is_active]


def _value(value: Any, kind: Any) -> Any:
    if kind is str:
        return one_line(value, IDENTIFIER_CHARS)
    if kind == frozenset[str]:
        return frozenset(_value(item, str) for item in (value if isinstance(value, list) else ()))
    return value if isinstance(value, bool) else None


def _without_secrets(url: Any) -> str:
    """Strip a URL's user info, query and fragment, which may contain passwords or keys."""
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
    except ValueError:
        return ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
