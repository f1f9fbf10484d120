"""Loading exactly the skill that a reference names, or nothing."""

from typing import Any

from agent_tools.skills import dependencies, pages, recommendations
from agent_tools.skills.frontmatter import Frontmatter, read_frontmatter
from agent_tools.skills.library import Library, require_digest
from connected_services.proto.contracts_pb2 import SkillRef


def load(library: Library, ref: SkillRef, resource: str, offset: int) -> dict[str, Any]:
    pins = dependencies.pins_of(ref)
    if resource or offset:
        # The digest alone proves that a later page is of the same skill, so it takes one request.
        shown = pages.show(library.package(ref), resource, offset, main_field="main_document")
        return {"skill": recommendations.summary(ref), **shown}

    release = library.release(ref.skill_id, ref.literal_version)
    require_digest(ref, release.digest)
    package = library.package(ref)
    frontmatter = read_frontmatter(package.main.text())
    skill = recommendations.summary(ref) | {
        "name": release.name or ref.name,
        "recommended_name": ref.name,
        "description": frontmatter.description,
        "publisher_id": release.publisher_id or None,
        "revision": ref.revision if ref.HasField("revision") else None,
        "deprecated": release.is_deprecated,
    }
    shown = {"skill": skill, **pages.show(package, "", 0, main_field="main_document")}
    if ref.is_dependency:
        # Its own needs are among the pins of the skill that needs it, and were listed there.
        return shown

    def verify(pin: SkillRef) -> Frontmatter:
        return read_frontmatter(library.package(pin).main.text())

    needed = dependencies.resolve(dependencies.Member(ref, frontmatter), pins, verify)
    shown["dependencies"] = [
        recommendations.summary(each.ref) | {"description": each.frontmatter.description}
        for each in needed
    ]
    return shown
