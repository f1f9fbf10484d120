"""Fetching from Ornn. Each request is a read by the caller, subject to rules and audited."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any

from django.utils.functional import cached_property

from agent_tools.skills.errors import SkillError
from agent_tools.skills.packages import Package, open_package
from agent_tools.skills.references import DIGEST_MISMATCH, label
from connected_services import digests, limits
from connected_services.admission.admit import admit_skill_read
from connected_services.callers.caller import Caller
from connected_services.execution import actions, executor, payloads, policy
from connected_services.execution.projection import TOO_LARGE
from connected_services.models.call import Call, Status
from connected_services.nyxid import ornn
from connected_services.proto.contracts_pb2 import ProxyRequest, ServiceInstance, SkillRef
from foundation.refusals import Forbidden

NOT_FOUND = "skill_not_found"
VERSION_NOT_FOUND = "skill_version_not_found"
ACCESS_DENIED = "skill_access_denied"
UNAVAILABLE = "skill_source_unavailable"

_SERVICE_UNAFFECTED = "The service itself can still be called."
_ASK_PUBLISHER = f"If you need it, ask its publisher to share it in Ornn. {_SERVICE_UNAFFECTED}"
_ASK_FOR_ORNN = f"Ask the owner to let this credential use {ornn.SLUG}. {_SERVICE_UNAFFECTED}"
_TRY_LATER = f"Try again shortly. {_SERVICE_UNAFFECTED}"


@dataclass(frozen=True)
class Library:
    """A client of Ornn, for one caller during one request."""

    caller: Caller
    tool_set: str

    def release(self, guid_or_name: str, version: str = "") -> ornn.Release:
        """Return a release's description: the latest, if no version is given."""
        subject = f"{guid_or_name} {version}".strip()
        release = ornn.parse_release(
            self._read(ornn.detail_request(guid_or_name, version), subject)
        )
        if release is None:
            raise SkillError(UNAVAILABLE, "Ornn's description of the skill is malformed.")
        if guid_or_name.lower() not in (release.guid, release.name.lower()):
            raise SkillError("skill_identity_mismatch", "Ornn answered with another skill.")
        if version and release.version != version:
            message = f"Ornn answered with version {release.version}, not {version}."
            raise SkillError("skill_identity_mismatch", message)
        return release

    def package(self, ref: SkillRef) -> Package:
        content = self._read(ornn.download_request(ref.skill_id, ref.literal_version), label(ref))
        require_digest(ref, ornn.as_digest(hashlib.sha256(content).hexdigest()))
        return open_package(content)

    @cached_property
    def _account(self) -> ServiceInstance:
        """The caller's best account of Ornn. If a read on it is refused, no other is tried."""
        inventory = self.caller.inventory
        found = [
            row
            for row in inventory.listings
            if ornn.SLUG in (row.instance.catalog_slug, row.instance.service_slug)
        ]
        found.sort(
            key=lambda row: (
                row.obstacle is not None,
                row.instance.catalog_slug != ornn.SLUG,
                row.instance.HasField("organisation"),
            )
        )
        if found and found[0].obstacle is None:
            return found[0].instance
        why = found[0].diagnostic() if found else inventory.why_absent(ornn.SLUG)
        raise Forbidden(
            "exact_skill_loader_unavailable",
            f"Skills are read from the service {ornn.SLUG}. {why.message}",
            f"{why.next_action} {_SERVICE_UNAFFECTED}" if found else _ASK_FOR_ORNN,
            diagnostics=[why.document()],
        )

    def _read(self, request: ProxyRequest, subject: str) -> bytes:
        admission = admit_skill_read(self.caller, self._account, request)
        submission = executor.Submission(
            self.caller, self.tool_set, admission, digests.request_digest(admission)
        )
        call = executor.draft(submission)
        call.operation_label = "Load a skill"
        # An approval covers one call, and a load is several whose answers are never kept.
        verdict = policy.verdict_on(call, admission)
        if why := policy.reason_to_ask(call, admission, verdict):
            raise Forbidden(
                "skill_read_needs_approval",
                f"{why} Loading a skill cannot wait for approval.",
                f"Ask the owner for a rule that allows GET on {ornn.SLUG}. {_SERVICE_UNAFFECTED}",
                rule=policy.rule_summary(verdict.rule),
            )
        accepted = executor.submit(call, submission)
        content = base64.b64decode((accepted.result or {}).get("base64", ""))
        if accepted.call.status == Status.SUCCESS:
            return content
        failure = _failure(accepted.call, ornn.parse_problem(content), subject)
        # NyxID can park a read, and nobody would be there for its answer.
        actions.stop_call(accepted.call, actor="")
        raise failure


def require_digest(ref: SkillRef, actual: str) -> None:
    if actual != ref.manifest_digest:
        message = f"What Ornn holds as {label(ref)} does not match its digest, and was not opened."
        raise SkillError(DIGEST_MISMATCH, message)


def _failure(call: Call, problem: ornn.Problem | None, subject: str) -> SkillError:
    cause = problem.code if problem else call.error_code
    evidence: dict[str, Any] = {
        "failure_code": cause or None,
        "failure_detail": (problem.message if problem else payloads.message_of(call).text) or None,
        "http_status": call.http_status,
        "retry_after": call.retry_after,
    }
    if cause == NOT_FOUND:
        message = f"Ornn has no skill {subject}, or it is private and not shared with this caller."
        return SkillError(NOT_FOUND, message, _ASK_PUBLISHER, **evidence)
    if cause in (VERSION_NOT_FOUND, "skill_package_not_found"):
        message = f"Ornn does not have {subject}, and no other version is loaded in its place."
        return SkillError(VERSION_NOT_FOUND, message, **evidence)
    if cause == TOO_LARGE:
        message = f"The package of {subject} is larger than {limits.RESPONSE_BYTES} bytes."
        return SkillError("skill_package_too_large", message, **evidence)
    if call.http_status in (401, 403):
        refuser, next_action = ("Ornn", _ASK_PUBLISHER) if problem else ("NyxID", _ASK_FOR_ORNN)
        message = f"{refuser} did not let this caller read the skill {subject}."
        return SkillError(ACCESS_DENIED, message, next_action, **evidence)
    return SkillError(UNAVAILABLE, f"Ornn did not deliver {subject}.", _TRY_LATER, **evidence)
