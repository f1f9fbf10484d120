"""Recording which skill a document request followed."""

from agent_tools.skills.references import FIELDS, label
from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.models import Call
from connected_services.proto.contracts_pb2 import SkillRef
from foundation.text import one_line


def cite(call: Call, skill: SkillRef) -> None:
    call.operation_label = one_line(f"Cites the skill {label(skill)}", limits.LABEL_CHARS)
    call.cited_skill = {name: getattr(skill, name) for name in FIELDS}


def record(caller: Caller, call: Call) -> None:
    skill = SkillRef(**call.cited_skill)
    audit.record_action(
        caller,
        "skill_cited",
        " ".join([skill.source, skill.skill_id, skill.literal_version]),
        call_id=str(call.pk),
        user_service_id=call.user_service_id,
        service_slug=call.service_slug,
        method=call.method,
        digest=skill.manifest_digest,
        outcome="recorded",
    )
