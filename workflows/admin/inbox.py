"""This app's sections of the inbox."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django.db.models import F, Q, QuerySet

from connected_services.callers.caller import Caller
from console.framework.home import section
from console.pages.inbox import SECTION_ROWS
from workflows import scopes
from workflows.admin import wording
from workflows.models import Role, Run, Schedule, Starter, StepRun, Trigger, Workflow, values
from workflows.models.runs import Pause
from workflows.runs.waits import questions
from workflows.unattended.actions import visible


def waiting_for_binder(person: Caller) -> QuerySet[Workflow]:
    mine = Workflow.objects.filter(scope__in=scopes.scopes_of(person.subject, Role.BINDER))
    return mine.exclude(binding_requested_at=None).order_by("binding_requested_at")


def _unfinished_runs(person: Caller) -> QuerySet[Run]:
    # Every run has a caller. Saying so has SQLite prefer the index of unfinished runs.
    return Run.objects.filter(invoker=person.subject, caller__gt="", ended_at=None)


@section("admin/workflows/parts/waiting.html", position=5)
def bindings(person: Caller) -> dict[str, Any] | None:
    waiting = waiting_for_binder(person).select_related("scope", "binding")
    total = waiting.count()
    more = max(total - SECTION_ROWS, 0)
    return {"workflows": waiting[:SECTION_ROWS], "more": more} if total else None


@section("admin/workflows/parts/declined.html", position=6)
def declined_requests(person: Caller) -> dict[str, Any] | None:
    mine = Workflow.objects.filter(scope__in=scopes.scopes_of(person.subject, Role.AUTHOR))
    declined = mine.filter(binding_requested_by=person.subject, declined_version=F("version"))
    shown = list(declined.select_related("team")[:SECTION_ROWS])
    return {"workflows": shown} if shown else None


@section("admin/workflows/parts/parked.html", position=25)
def parked_runs(person: Caller) -> dict[str, Any] | None:
    parked = StepRun.objects.exclude(pause="").filter(pause=Pause.AUTHORIZATION)
    runs = Run.objects.filter(pk__in=parked.filter(run__in=_unfinished_runs(person)).values("run"))
    shown = list(runs.select_related("workflow")[:SECTION_ROWS])
    return {"runs": shown} if shown else None


@section("admin/workflows/parts/asked.html", position=12)
def questions_asked(person: Caller) -> dict[str, Any] | None:
    asked = questions.open_at(StepRun.objects.filter(run__in=_unfinished_runs(person)))
    asked = asked.filter(kind__in=questions.FOR_PEOPLE).select_related("step__run__workflow")
    shown = list(asked.order_by("expires_at")[:SECTION_ROWS])
    rows = [(each, values.load(each.step.run, each.prompt_ref)) for each in shown]
    return {"questions": rows, "more": asked.count() - len(rows)} if rows else None


@section("admin/workflows/parts/troubled.html", position=27)
def troubled_schedules(person: Caller) -> dict[str, Any] | None:
    return _troubled(
        Schedule, visible(Schedule, person).filter(creator=person.subject, enabled=True)
    )


@section("admin/workflows/parts/troubled.html", position=28)
def troubled_triggers(person: Caller) -> dict[str, Any] | None:
    # Deliveries pile up at one that a restore disabled.
    wanted = Q(creator=person.subject) & (Q(enabled=True) | Q(is_restored=True))
    return _troubled(Trigger, visible(Trigger, person).filter(wanted))


def _troubled(kind: type[Starter], starters: Iterable[Starter]) -> dict[str, Any] | None:
    states = ((each, wording.starter_state(each)) for each in starters)
    troubled = list(islice((row for row in states if row[1].tone in ("bad", "wait")), SECTION_ROWS))
    return {"noun": kind.noun, "starters": troubled} if troubled else None
