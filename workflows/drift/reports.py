"""Which of a scope's workflows and starters have drifted, from one read of the catalog."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from connected_services.callers.caller import Caller
from connected_services.nyxid.catalog import read_catalog
from foundation.refusals import Refusal
from workflows.drift import findings
from workflows.drift.checks import Drift, published_proofs
from workflows.models import Schedule, Trigger, Workflow


@dataclass(frozen=True)
class Report:
    workflow: Workflow
    checked: int
    drifts: list[Drift]
    # Set if its proofs could not be verified, so that there was nothing to compare.
    broken: str = ""

    @property
    def status(self) -> str:
        if any(drift.is_certain for drift in self.drifts):
            return "drifted"
        return "unverified" if self.drifts or self.broken else "current"

    @property
    def stopped_schedules(self) -> list[Schedule]:
        is_stopped = self.status == "drifted"
        return list(self.workflow.schedules.exclude(next_fire_at=None)) if is_stopped else []

    @property
    def stopped_triggers(self) -> list[Trigger]:
        return list(self.workflow.triggers.filter(enabled=True)) if self.status == "drifted" else []

    @property
    def rebind_url(self) -> str:
        return reverse("admin:workflows_workflow_bind", args=[self.workflow.pk])

    def document(self) -> dict[str, Any]:
        return {
            "workflowId": self.workflow.workflow_id,
            "memberId": self.workflow.member_id,
            "workflowName": self.workflow.name,
            "status": self.status,
            "checkedCallSites": self.checked,
            "callSites": [drift.document() for drift in self.drifts],
            "problem": self.broken or None,
            "stoppedSchedules": [
                {"scheduleId": each.schedule_id, "displayName": each.display_name}
                for each in self.stopped_schedules
            ],
            "stoppedTriggers": [
                {"triggerId": each.public_id, "displayName": each.display_name}
                for each in self.stopped_triggers
            ],
            "rebindUrl": settings.PUBLIC_URL + self.rebind_url,
        }


def report_on(caller: Caller, workflows: QuerySet[Workflow]) -> list[Report]:
    """Report on the bound workflows. Raises a Refusal if the catalog cannot be read."""
    catalog, reports = cache(lambda: read_catalog(caller.credential)), []
    for workflow in workflows.select_related("binding__revision__workflow"):
        if workflow.binding is None:
            continue
        try:
            proofs = published_proofs(workflow.binding)
        except Refusal as refusal:
            reports.append(Report(workflow, 0, [], refusal.message))
            continue
        reports.append(Report(workflow, len(proofs), findings.compare(workflow.binding, catalog)))
    return reports
