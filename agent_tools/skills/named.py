"""Loading a skill by its name: one that ships with the gateway, or whatever Ornn has today."""

from importlib.resources import files
from typing import Any

from agent_tools import limits
from agent_tools.skills import pages, recommendations
from agent_tools.skills.frontmatter import read_frontmatter
from agent_tools.skills.library import Library
from agent_tools.skills.packages import MAIN, File, Package
from connected_services.nyxid import ornn
from connected_services.proto.contracts_pb2 import SkillRef

BUILT_IN = ("nyxid",)


def load_built_in(name: str, resource: str, offset: int) -> dict[str, Any]:
    folder = files("agent_tools.skills") / "built_in" / name
    found = {
        each.name: File(each.name, len(each.read_bytes()), each.read_bytes)
        for each in sorted(folder.iterdir(), key=lambda each: each.name)
    }
    package = Package(found.pop(MAIN), list(found.values()))
    return {"source": "built_in", **pages.show(package, resource, offset, main_field="text")}


def load_from_ornn(
    library: Library, name: str, version: str, resource: str, offset: int
) -> dict[str, Any]:
    """Load a skill from Ornn by name, unpinned."""
    # Ornn supplies the digest too, so it detects a damaged download but proves nothing else.
    release = library.release(name, version)
    ref = SkillRef(
        source=ornn.SOURCE,
        skill_id=release.guid,
        literal_version=release.version,
        manifest_digest=release.digest,
        name=release.name,
    )
    package = library.package(ref)
    shown = {
        "source": ornn.SOURCE,
        "pinned": False,
        "version": release.version,
        "publisher_id": release.publisher_id or None,
        "deprecated": release.is_deprecated,
        **pages.show(package, resource, offset, main_field="text"),
    }
    if resource or offset:
        return shown
    needs = read_frontmatter(package.main.text()).depends_on
    return (
        shown
        | {"depends_on": list(needs[: limits.SKILL_DEPENDENCIES])}
        | _recommended_by(library, ref)
    )


def _recommended_by(library: Library, found: SkillRef) -> dict[str, Any]:
    """Return which of the caller's accounts recommend this skill by name, and which pin it."""
    accounts = library.caller.inventory.ready
    is_complete = not recommendations.add_inherited_names(library.caller, accounts)
    by_name = [
        account.user_service_id
        for account in accounts
        if found.name.lower() in map(str.lower, recommendations.unpinned_names(account))
    ]
    pins = [
        {"user_service_id": account.user_service_id, **recommendations.summary(ref)}
        for account in accounts
        for ref in recommendations.pinned(account)
        if ref.skill_id.lower() == found.skill_id
    ]
    return {
        "recommended_for": by_name[: limits.RECOMMENDATIONS] if by_name or is_complete else None,
        "pinned_refs": pins[: limits.RECOMMENDATIONS],
    }
