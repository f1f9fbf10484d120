"""Finds what keeps a schedule or a trigger from starting a run."""

from dataclasses import dataclass

from django.utils import timezone

from connected_services.callers import standing
from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import read_catalog
from connected_services.nyxid.identity import read_account
from foundation.refusals import Refusal, Unavailable
from workflows import limits, scopes
from workflows.binding import status
from workflows.binding.plans import Plan
from workflows.definitions import Definition, definition_of
from workflows.drift import findings
from workflows.models import Role, Schedule, Starter, Trigger, Workflow
from workflows.runs.actions import runnable_binding
from workflows.unattended import admission, keys

KEY_UNUSABLE = "SCHEDULE_KEY_UNUSABLE"
KEY_TOO_BROAD = "SCHEDULE_KEY_TOO_BROAD"
MEMBERSHIP_ENDED = "SCHEDULE_MEMBERSHIP_ENDED"
_RENEW = "Its creator can renew the key on its page."


@dataclass(frozen=True)
class Proposal:
    """A binding that is not yet made, with all of its writes unattended."""

    binder: str
    plan: Plan

    def is_by_another(self, starter: Starter) -> bool:
        is_confirmed = (
            starter.confirmed_revision.content_hash == self.plan.definition.content_hash()
        )
        return self.binder != starter.creator and not is_confirmed


def blocker_of(starter: Starter) -> Refusal | None:
    """Return the local blocker, or else the last one found at NyxID for the current binding."""
    if isinstance(starter, Schedule) and starter.is_completed:
        return _why_it_never_ran(starter)
    if blocker := local_blocker(starter):
        return blocker
    binding = starter.workflow.binding
    if not starter.finding_code or starter.finding_binding_id != starter.workflow.binding_id:
        return status.known_drift(binding) if binding else None
    is_drift = starter.finding_code != KEY_UNUSABLE
    next_action = "Ask a binder to review the change, and bind again." if is_drift else _RENEW
    return _blocker(starter.finding_code, starter.finding_message, next_action)


def local_blocker(starter: Starter, proposal: Proposal | None = None) -> Refusal | None:
    """Return a blocker that can be found without calling NyxID: now, or after the proposal."""
    workflow, key = starter.workflow, starter.key
    role = Role.BINDER if starter.confirmed_writes else Role.RUNNER
    if not scopes.has_role(starter.creator, workflow.scope_id, role):
        message = f"Its creator no longer has the {role} role in the scope."
        return _blocker(
            MEMBERSHIP_ENDED, message, f"Delete it, and make a {starter.noun} of your own."
        )
    if standing.has_paused_all(starter.creator):
        message = "Its creator has paused all of their agents."
        return _blocker(standing.PAUSED, message, "They can resume them on the Agents page.")
    try:
        needs = admission.of_plan(proposal.plan) if proposal else admission.of_workflow(workflow)
        if isinstance(starter, Trigger):
            admission.require_fixed_templates(_definition(workflow, proposal))
    except Refusal as refusal:
        blocker = _blocker(refusal.code, refusal.message, refusal.next_action)
        blocker.wording = refusal.wording
        return blocker
    if key is None or key.expires_at <= timezone.now():
        return key_unusable("Its key has expired or was revoked.")
    was = "would be" if proposal else "was"
    if changed := needs.unconfirmed(starter.confirmed_writes):
        return unconfirmed(f"with a new or changed write: {', '.join(changed)}", was)
    if not set(needs.service_ids) <= set(key.service_ids):
        return unconfirmed("with another service", was)
    if proposal.is_by_another(starter) if proposal else starter.was_rebound_by_another:
        return unconfirmed("by someone else", was)
    if set(key.service_ids) - set(needs.service_ids):
        message = f"The workflow {was} bound again without a service that this key still reaches."
        return _blocker(KEY_TOO_BROAD, message, _RENEW)
    return None


def check(starter: Starter) -> Caller | Refusal:
    """Return the caller that it runs as, or its blocker. An outage is raised.

    What NyxID showed is set on the starter, for the caller to save.
    """
    if blocker := local_blocker(starter):
        return blocker
    key = starter.key
    if key is None or (caller := keys.caller_for(key)) is None:
        return key_unusable("Its key has expired.")
    found = _live_blocker(caller, starter.workflow)
    starter.finding_code, starter.finding_message = (
        (found.code, found.message) if found else ("", "")
    )
    starter.finding_binding_id = starter.workflow.binding_id
    return found or caller


def _live_blocker(caller: Caller, workflow: Workflow) -> Refusal | None:
    """Check the key and the operations at NyxID. An outage is raised, since it is no blocker."""
    try:
        read_account(caller.credential)
        return drift_blocker(caller, workflow)
    except Unavailable:
        raise
    except Refusal as refusal:
        return key_unusable(f"NyxID no longer accepts its key. {refusal.message}")


def drift_blocker(caller: Caller, workflow: Workflow) -> Refusal | None:
    if workflow.binding is None:
        return None
    drifts = findings.compare(workflow.binding, lambda: read_catalog(caller.credential))
    return drifts[0].refusal() if drifts else None


def expires_soon(starter: Starter) -> bool:
    key = None if starter.is_one_shot else starter.key
    return bool(key and key.expires_at - timezone.now() < limits.KEY_WARNING)


def key_unusable(message: str) -> Refusal:
    return _blocker(KEY_UNUSABLE, message, _RENEW)


def unconfirmed(how: str, was: str = "was") -> Refusal:
    next_action = "Its creator can review the workflow, then edit this and save it again."
    message = f"The workflow {was} bound again, {how}."
    return _blocker(admission.CONFIRMATION_REQUIRED, message, next_action)


def _definition(workflow: Workflow, proposal: Proposal | None) -> Definition:
    if proposal:
        return proposal.plan.definition
    return definition_of(runnable_binding(workflow).revision)


def _why_it_never_ran(one_shot: Schedule) -> Refusal | None:
    last = one_shot.firings.filter(is_manual=False).first()
    if last is None or last.run_id:
        return None
    message = f"It did not run. {last.skip_message}"
    return _blocker(last.skip_code, message, "Once that is cleared, save it with a new time.")


def _blocker(code: str, message: str, next_action: str) -> Refusal:
    return Refusal(code, message, next_action, status=409)
