"""Matching the reference that a caller gives to one that NyxID recommends. No I/O."""

from typing import Any

from agent_tools import limits
from agent_tools.skills import recommendations
from agent_tools.skills.errors import TELL_MAINTAINER
from connected_services.limits import LABEL_CHARS
from connected_services.nyxid import ornn
from connected_services.proto.contracts_pb2 import ServiceInstance, SkillRef
from foundation.refusals import Refusal
from foundation.text import one_line

FIELDS = ("source", "skill_id", "literal_version", "manifest_digest")
NOT_VISIBLE = "recommended_skill_ref_not_visible"
DIGEST_MISMATCH = "recommended_skill_digest_mismatch"


def recommended(instance: ServiceInstance, given: dict[str, Any]) -> SkillRef:
    """Return the instance's recommended reference, or a pin inside one, that equals `given`."""
    refs = recommendations.pinned(instance)
    wanted = (given["source"].lower(), given["skill_id"].lower(), given["literal_version"])
    same_version = [
        ref
        for ref in (*refs, *(pin for ref in refs for pin in ref.dependencies))
        if (ref.source.lower(), ref.skill_id.lower(), ref.literal_version) == wanted
    ]
    for ref in same_version:
        if ref.manifest_digest == ornn.as_digest(given["manifest_digest"]):
            require_loadable(ref)
            return ref
    if same_version:
        code, status, finding = DIGEST_MISMATCH, 409, "pins this version with another digest"
    else:
        code, status, finding = NOT_VISIBLE, 404, "does not recommend this version of this skill"
    raise Refusal(
        code,
        f"{instance.service_slug} {finding}.",
        "Copy a reference from details.suggested_skill_refs, or from the inventory."
        if refs
        else "It needs no skill. Use nyxid_search_operations or a delegated request.",
        status=status,
        suggested_skill_refs=[
            recommendations.summary(ref) for ref in refs[: limits.SUGGESTED_REFS]
        ],
    )


def require_loadable(ref: SkillRef) -> None:
    """Refuse a reference that Ornn could never serve. NyxID does not check for that."""
    if ref.source.lower() != ornn.SOURCE:
        code, finding = "skill_source_unsupported", "has a source other than Ornn"
    elif not ornn.VERSION.fullmatch(ref.literal_version):
        code, finding = "skill_version_unsupported", "has a version that is not major.minor"
    elif not (ornn.GUID.fullmatch(ref.skill_id) and ornn.DIGEST.fullmatch(ref.manifest_digest)):
        code, finding = "skill_ref_invalid", "lacks a UUID or a SHA-256 digest"
    else:
        return
    message = f"NyxID's reference to {label(ref)} {finding}, so it cannot be loaded."
    raise Refusal(code, message, TELL_MAINTAINER, status=422)


def label(ref: SkillRef) -> str:
    return one_line(f"{ref.name or ref.skill_id} {ref.literal_version}", LABEL_CHARS)
