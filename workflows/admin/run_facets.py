"""What the list of runs is filtered and searched by."""

from operator import attrgetter, methodcaller

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from console.framework.facets import Facet, agent_facet
from console.framework.names import person_name
from workflows.admin.wording import RUN_STATES
from workflows.models import Run, StepRun
from workflows.models.runs import Pause, RunStatus

FACETS = [
    Facet(
        "workflow__id__exact",
        ("workflow_id", "workflow_name"),
        attrgetter("workflow_name"),
        "Workflow",
        value=lambda run: str(run.workflow_id),
    ),
    agent_facet("invoker"),
    Facet("state", ("status_now",), lambda run: RUN_STATES[run.status_now].label, "State"),
    Facet("kind", ("mode",), methodcaller("get_mode_display"), "Kind"),
    Facet("by", ("invoker",), lambda run: person_name(run.invoker)),
]


def annotated(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Add the workflow's name, and the status as `documents.status_of` gives it."""
    rank = Case(*(When(pause=pause, then=n) for n, pause in enumerate(Pause.values)))
    paused = StepRun.objects.filter(run=OuterRef("pk")).exclude(pause="").order_by(rank)
    waits_for = Coalesce(Subquery(paused.values("pause")[:1]), "status")
    return runs.annotate(
        workflow_name=F("workflow__name"),
        status_now=Case(When(status=RunStatus.RUNNING, then=waits_for), default=F("status")),
    )
