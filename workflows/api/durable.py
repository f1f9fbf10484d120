"""What `executionMode: durable` and `cron` add to previewing and binding."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from approvals.errors import require_decider
from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows.binding.grants import Consent
from workflows.models import Schedule, Workflow
from workflows.schedules import actions, timing
from workflows.schedules.inputs import Input
from workflows.unattended import admission

# Provisioning the same name again replaces this schedule.
PROVISIONED_ID = "provisioned"


def is_durable(body: dict[str, Any]) -> bool:
    return bool(body.get("executionMode", "").lower() == "durable")


def settings_of(binder: Caller, body: dict[str, Any]) -> actions.Settings | None:
    """Return the schedule that a provision request asks for, if it asks for one."""
    if not body.get("cron"):
        return None
    require_decider(binder)
    return actions.Settings(
        timing.recurring(body["cron"], body.get("timezone", ""), timezone.now()),
        input=Input(body.get("prompt", "")),
        confirmed_call_site_ids=body.get("confirmedCallSiteIds", ()),
    )


def check_provision(settings: actions.Settings | None, consent: Consent) -> None:
    if settings:
        admission.of_consent(consent).require_confirmed(settings.confirmed_call_site_ids, {})


def schedule_provisioned(
    binder: Caller, workflow: Workflow, settings: actions.Settings
) -> Schedule:
    earlier = workflow.schedules.filter(schedule_id=PROVISIONED_ID).first()
    try:
        if earlier:
            return actions.update(binder, earlier, replace(settings, enabled=earlier.enabled))
        return actions.create(binder, workflow, settings, PROVISIONED_ID)
    except Refusal as refusal:
        refusal.next_action = f"The workflow is bound, but not scheduled. {refusal.next_action}"
        raise
