"""Which skill a document request followed. It is kept in the audit trail, which cannot change."""

from typing import Any

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.models import AuditEvent, Call
from connected_services.proto.contracts_pb2 import SkillRef
from connected_services.skills.references import FIELDS, label
from connected_services.text import one_line

_EVENT = "skill_cited"


def record(caller: Caller, call: Call, skill: SkillRef) -> None:
    """Before the call is submitted, so that none can be accepted without it."""
    call.operation_label = one_line(f"Cites the skill {label(skill)}", limits.LABEL_CHARS)
    audit.record_action(
        caller,
        _EVENT,
        " ".join([skill.source, skill.skill_id, skill.literal_version]),
        call_id=str(call.pk),
        user_service_id=call.user_service_id,
        service_slug=call.service_slug,
        method=call.method,
        digest=skill.manifest_digest,
        outcome="recorded",
    )


def document(call: Call) -> dict[str, Any]:
    event = AuditEvent.objects.get(call_id=call.pk, event=_EVENT)
    source, skill_id, version = event.target.split()
    return describe(
        SkillRef(
            source=source, skill_id=skill_id, literal_version=version, manifest_digest=event.digest
        )
    )


def describe(skill: SkillRef) -> dict[str, Any]:
    return {"schema_checked": False, "skill_ref": {name: getattr(skill, name) for name in FIELDS}}
