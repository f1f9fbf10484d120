"""What NyxID recommends for a service: exact references, or names alone."""

import hashlib
from typing import Any

from connected_services.nyxid.catalog import CONFIG
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.ornn import as_digest
from connected_services.proto.contracts_pb2 import SkillRef
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import compact_json, is_identifier, one_line


def _manifest_digest(names: list[str] | None, refs: list[Any] | None) -> str:
    state = {"recommended_skills": names, "recommended_skill_refs": refs}
    return "v1:" + hashlib.sha256(compact_json(["nyxid.skills-manifest.v1", state])).hexdigest()


_EMPTY: tuple[list[Any] | None, ...] = (None, [])
_NOTHING_RECOMMENDED = [_manifest_digest(names, refs) for names in _EMPTY for refs in _EMPTY]


def recommendations_in(row: dict[str, Any]) -> list[SkillRef]:
    """Return the skills in a row of `/keys`. An override, even if empty, hides the catalog's."""
    if _has_override(row):
        return _named(row["recommended_skills"])
    revision = row.get("skills_revision")
    return [
        _ref(
            entry,
            dependencies=[_ref(pin, is_dependency=True) for pin in _refs(entry, "dependencies")],
            revision=revision if type(revision) is int and 0 <= revision < 2**64 else None,
        )
        for entry in _refs(row, "recommended_skill_refs")
    ]


def withholds_names(row: dict[str, Any]) -> bool:
    """Whether the service inherits skill names that `/keys` leaves out."""
    # The row's digest of its recommendations still covers them.
    digest = row.get("skills_manifest_digest")
    lists_some = _has_override(row) or row.get("recommended_skill_refs")
    return not lists_some and digest is not None and digest not in _NOTHING_RECOMMENDED


def read_inherited_names(credential: Credential) -> dict[str, list[SkillRef]]:
    """Return the recommended skills' names by instance id, from `/mcp/config`."""
    services = CONFIG.read(credential).get("services")
    if not isinstance(services, list):
        raise CONFIG.invalid("it has no list of services")
    return {
        service["service_id"]: _named(service.get("recommended_skills"))
        for service in services
        if isinstance(service, dict) and is_identifier(service.get("service_id"))
    }


def _has_override(row: dict[str, Any]) -> bool:
    return isinstance(row.get("recommended_skills"), list)


def _named(names: Any) -> list[SkillRef]:
    words = filter(None, map(_word, names)) if isinstance(names, list) else []
    return [SkillRef(name=name) for name in dict.fromkeys(words)]


def _refs(holder: dict[str, Any], field: str) -> list[dict[str, Any]]:
    entries = holder[field] if isinstance(holder.get(field), list) else []
    return [e for e in entries if isinstance(e, dict) and is_identifier(e.get("skill_id"))]


def _ref(entry: dict[str, Any], **more: Any) -> SkillRef:
    return SkillRef(
        source=_word(entry.get("source")),
        skill_id=entry["skill_id"],
        literal_version=_word(entry.get("version")),
        manifest_digest=as_digest(_word(entry.get("sha256"))),
        name=_word(entry.get("name")),
        **more,
    )


def _word(value: object) -> str:
    return one_line(value, IDENTIFIER_CHARS)
