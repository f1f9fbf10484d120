"""Checks whether a workflow may run unattended. NyxID is not called."""

from collections.abc import Collection
from dataclasses import dataclass

from connected_services.proto.contracts_pb2 import READ_ONLY, Operation
from connected_services.risks import RISK_OF_METHOD
from foundation.digests import digest
from foundation.refusals import Refusal
from workflows.binding import proofs
from workflows.binding.grants import Consent
from workflows.binding.plans import Plan
from workflows.definitions import Definition, definition_of
from workflows.language.call_sites import CallSite
from workflows.language.children import steps_that_run
from workflows.language.problems import quoted
from workflows.language.steps.transform import fills_its_template
from workflows.models import Role, Workflow
from workflows.proto.proofs_pb2 import Proof
from workflows.runs.actions import runnable_binding

INTERACTIVE_REQUIRED = "NYXID_EXPLICIT_REQUEST_INTERACTIVE_REQUIRED"
CONFIRMATION_REQUIRED = "SCHEDULE_CONFIRMATION_REQUIRED"


@dataclass(frozen=True)
class Needs:
    """The services and confirmed writes that a starter of one binding requires."""

    service_ids: list[str]
    # A digest of each write, by call site.
    writes: dict[str, str]

    @property
    def role(self) -> Role:
        return Role.BINDER if self.writes else Role.RUNNER

    def unconfirmed(self, confirmed: dict[str, str]) -> list[str]:
        return [
            site_id for site_id, terms in self.writes.items() if confirmed.get(site_id) != terms
        ]

    def require_confirmed(self, listed: Collection[str], earlier: dict[str, str]) -> None:
        if unknown := sorted(set(listed) - self.writes.keys()):
            message = f"{quoted(unknown[0])} is not one of this workflow's writes."
            code = "NYXID_EXPLICIT_REQUEST_CONFIRMATION_CALL_SITE_MISMATCH"
            raise Refusal(code, message, "List the writes only.", callSiteIds=list(self.writes))
        if missing := [site_id for site_id in self.unconfirmed(earlier) if site_id not in listed]:
            raise Refusal(
                CONFIRMATION_REQUIRED,
                f"These writes would be sent unasked, and are not confirmed: {', '.join(missing)}.",
                "A binder lists each in confirmedCallSiteIds, or ticks it on the page.",
                callSiteIds=missing,
            ).on_pages(next_action="Tick each of them, then save.")


def of_workflow(workflow: Workflow) -> Needs:
    binding = runnable_binding(workflow)
    sites = definition_of(binding.revision).call_sites.values()
    granted = [(site, proofs.live_grant(binding, site.id)) for site in sites]
    return _needs([(site, each.proof, each.grant.unattended) for site, each in granted])


def of_consent(consent: Consent) -> Needs:
    sites, unattended = consent.plan.sites, consent.unattended
    return _needs([(s.call_site, s.proof, s.call_site.id in unattended) for s in sites])


def of_plan(plan: Plan) -> Needs:
    """Return what the plan would need if each of its writes were bound as unattended."""
    return _needs([(site.call_site, site.proof, True) for site in plan.sites])


def require_schedulable(contract: Operation, name: str) -> None:
    if contract.risk == READ_ONLY != RISK_OF_METHOD[contract.method]:
        message = f"{name} is a {contract.method} that is only said to read."
        raise _interactive_only(message, "Declare it a write, and bind it as unattended.")


def require_fixed_templates(definition: Definition) -> None:
    """Refuse an old revision in which a stranger's text could become a template's source."""
    for workflow in definition.workflows:
        for step in steps_that_run(workflow):
            if fills_its_template(step):
                raise Refusal(
                    "TRIGGER_TEMPLATE_NOT_FIXED",
                    f"{workflow.name}/{step.id} fills ${{...}} into its template, so a delivery "
                    "could write part of that template.",
                    "Read the item as `data` inside the template, and bind it again.",
                )


def _needs(sites: list[tuple[CallSite, Proof, bool]]) -> Needs:
    writes = {}
    for site, proof, is_unattended in sites:
        require_schedulable(proof.contract, site.id)
        if proof.contract.risk == READ_ONLY:
            continue
        if not is_unattended:
            message = f"{site.id} asks a person before each write."
            raise _interactive_only(message, "Have a binder bind it again, as unattended.")
        terms = [proof.instance.user_service_id, proof.contract.digest, site.arguments]
        writes[site.id] = "v1:" + digest("aevatar.scheduled-write.v1", terms)
    return Needs(sorted({proof.instance.user_service_id for _, proof, _ in sites}), writes)


def _interactive_only(message: str, next_action: str) -> Refusal:
    message = f"{message} It cannot run on a schedule or a trigger."
    return Refusal(INTERACTIVE_REQUIRED, message, next_action).naming_its_code()
