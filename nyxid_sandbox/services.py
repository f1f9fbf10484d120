"""One account's connection to one provider: what NyxID calls a user service."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from nyxid_sandbox.errors import NyxIdError
from nyxid_sandbox.faults import FaultQueue
from nyxid_sandbox.journal import Journal
from nyxid_sandbox.openapi import Operation, generic_endpoint
from nyxid_sandbox.providers.base import Provider
from nyxid_sandbox.proxy.approval import Approval
from nyxid_sandbox.wire import Json, digest, sha256_hex, stable_id, timestamp

_HEALTHY: Json = {
    "service_type": "http",
    "is_active": True,
    "status": "active",
    "credential_missing": False,
    "admin_only": False,
}


class CatalogEntry(NamedTuple):
    """A service's part of /mcp/config, serialised once because it can run to megabytes."""

    text: str
    digest: str
    endpoint_count: int


@dataclass(kw_only=True)
class Service:
    id: str
    owner_id: str
    slug: str
    label: str
    provider: Provider
    catalog_slug: str | None = None
    operations: list[Operation] | None = None
    # The /keys fields that the proxy obeys.
    facts: Json = field(default_factory=dict)
    # What its catalog entry recommends. The fact `recommended_skills` overrides both.
    catalog_skill_refs: list[Json] | None = None
    catalog_skill_names: list[str] | None = None

    # These change only what is published, so that a test can see NyxID contradict itself.
    endpoints: list[object] | None = None
    catalog_entry: Json = field(default_factory=dict)
    key_entry: Json = field(default_factory=dict)
    listed_twice: Json | None = None

    approval: Approval | None = None
    faults: FaultQueue = field(default_factory=FaultQueue)
    proxy_journal: Journal = field(default_factory=Journal)
    provider_journal: Journal = field(default_factory=Journal)
    state_version: int = 1
    updated_at: str = field(default_factory=timestamp)

    def __post_init__(self) -> None:
        self.facts = _HEALTHY | self.facts

    def mark_changed(self) -> None:
        self.state_version += 1
        self.updated_at = timestamp()
        vars(self).pop("published", None)

    @property
    def catalog_id(self) -> str | None:
        return self.catalog_slug and stable_id("catalog", self.catalog_slug)

    @property
    def is_generic(self) -> bool:
        return self.operations is None and self.endpoints is None

    @property
    def node_is_down(self) -> bool:
        return self.facts.get("node_status") not in (None, "online")

    def endpoint_id(self, operation: Operation) -> str:
        # Accounts of one catalog service share their operations, and so the ids.
        return stable_id("operation", self.catalog_id or self.id, operation.key)

    def obstacle(self) -> NyxIdError | None:
        """Return the error that any call to this service would get now, or None."""
        status = self.facts["status"]
        if self.facts["service_type"] != "http":
            return NyxIdError(1000, "Only HTTP services can be proxied")
        if self.node_is_down:
            return NyxIdError(8001, "Service is node-routed but no dispatchable node is available")
        if self.facts["credential_missing"]:
            return NyxIdError(1000, "No credential stored for this service")
        if status == "pending_auth":
            return NyxIdError(1000, "OAuth connection is not complete")
        if status != "active":
            return NyxIdError(1000, f"API key is {status}")
        return None

    def skills(self) -> Json:
        """Return the skill fields as /keys shows them: skill names appear only if overridden."""
        skills = self._effective_skills()
        if self.facts.get("recommended_skills") is None:
            skills.pop("recommended_skills", None)
        return skills

    def catalog_skills(self) -> Json:
        refs, names = self.catalog_skill_refs, self.catalog_skill_names
        names = [ref["name"] for ref in refs] if refs else names
        revision = self.facts.get("skills_revision", 1 if names else 0)
        return _skill_fields(names, refs, revision)

    def _effective_skills(self) -> Json:
        override = self.facts.get("recommended_skills")
        if override is None and self.catalog_slug:
            return self.catalog_skills()
        return _skill_fields(override, None, None)

    @cached_property
    def published(self) -> CatalogEntry:
        endpoints = self._published_endpoints()
        entry = {
            "service_id": self.id,
            "service_name": self.label,
            "service_slug": self.slug,
            "description": None,
            "service_category": "user_service",
            "is_user_service": True,
            "is_generic_proxy": self.is_generic,
            **self._effective_skills(),
            "endpoints": endpoints,
            **self.catalog_entry,
        }
        text = json.dumps(entry, separators=(",", ":"))
        return CatalogEntry(text, sha256_hex(text), len(endpoints))

    def _published_endpoints(self) -> list[object]:
        if self.endpoints is not None:
            return self.endpoints
        if self.operations is None:
            entries = [generic_endpoint(self.label)]
        else:
            entries = [
                {"endpoint_id": self.endpoint_id(operation), **operation.contract}
                for operation in self.operations
            ]
        return [entry | {"operation_digest": digest(entry)} for entry in entries]


def _skill_fields(names: list[str] | None, refs: list[Json] | None, revision: int | None) -> Json:
    manifest = [
        "nyxid.skills-manifest.v1",
        {"recommended_skills": names, "recommended_skill_refs": refs},
    ]
    manifest_text = json.dumps(manifest, separators=(",", ":"), ensure_ascii=False)
    return {
        "recommended_skill_refs": refs,
        "skills_revision": revision,
        "skills_manifest_digest": "v1:" + sha256_hex(manifest_text),
    } | ({} if names is None else {"recommended_skills": names})
