"""This app's sections of the inbox."""

from typing import Any

from django.db.models import QuerySet

from connected_services.admin.home import section
from connected_services.admin.inbox import SECTION_ROWS
from connected_services.callers.caller import Caller
from workflows import scopes
from workflows.models import Role, Run, StepRun, Workflow
from workflows.models.runs import Pause


def waiting_for_binder(person: Caller) -> QuerySet[Workflow]:
    mine = Workflow.objects.filter(scope__in=scopes.scopes_of(person.subject, Role.BINDER))
    return mine.exclude(binding_requested_at=None).order_by("binding_requested_at")


@section("admin/workflows/parts/waiting.html", position=5)
def bindings(person: Caller) -> dict[str, Any] | None:
    waiting = waiting_for_binder(person).select_related("scope")
    total = waiting.count()
    more = max(total - SECTION_ROWS, 0)
    return {"workflows": waiting[:SECTION_ROWS], "more": more} if total else None


@section("admin/workflows/parts/parked.html", position=25)
def parked_runs(person: Caller) -> dict[str, Any] | None:
    parked = StepRun.objects.exclude(pause="").filter(pause=Pause.AUTHORIZATION)
    runs = Run.objects.filter(invoker=person.subject, pk__in=parked.values("run"))
    shown = list(runs.select_related("workflow")[:SECTION_ROWS])
    return {"runs": shown} if shown else None
