"""What an inventory entry says about its skills."""

from typing import Any

from agent_tools import limits
from connected_services.callers.caller import Caller
from connected_services.diagnostics import Diagnostic
from connected_services.nyxid.skill_refs import read_inherited_names
from connected_services.proto.contracts_pb2 import ServiceInstance, SkillRef
from foundation.refusals import Refusal


def pinned(instance: ServiceInstance) -> list[SkillRef]:
    return [ref for ref in instance.recommended_skill_refs if ref.skill_id]


def unpinned_names(instance: ServiceInstance) -> list[str]:
    return [ref.name for ref in instance.recommended_skill_refs if not ref.skill_id]


def document(instance: ServiceInstance) -> dict[str, Any]:
    refs = pinned(instance)[: limits.RECOMMENDATIONS]
    return {
        "recommended_skill_refs": [summary(ref) for ref in refs],
        "unpinned_skills": unpinned_names(instance)[: limits.RECOMMENDATIONS],
    }


def summary(ref: SkillRef) -> dict[str, Any]:
    return {
        "source": ref.source,
        "skill_id": ref.skill_id,
        "literal_version": ref.literal_version,
        "manifest_digest": ref.manifest_digest,
        "name": ref.name,
    }


def add_inherited_names(caller: Caller, instances: list[ServiceInstance]) -> list[Diagnostic]:
    """Add to instances the skill names that only the operation catalog lists.

    The catalog is read only if an instance needs it. If that fails, return a diagnostic.
    """
    withheld = caller.inventory.with_unlisted_skills
    lacking = [each for each in instances if each.user_service_id in withheld]
    if not lacking:
        return []
    try:
        names = read_inherited_names(caller.credential)
    except Refusal as refusal:
        return [
            Diagnostic(
                "SKILL_NAMES_UNAVAILABLE",
                f"Skills that are recommended by name could not be listed. {refusal.message}",
                "The services can still be called. If you know a skill's name, call use_skill.",
                count=len(lacking),
            )
        ]
    for instance in lacking:
        instance.recommended_skill_refs.extend(names.get(instance.user_service_id, []))
    return []
