"""What the list of approvals is filtered and searched by."""

from operator import attrgetter

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, Value, When
from django.utils import timezone

from approvals.models import Approval
from connected_services.models import Call
from console.framework import wording
from console.framework.facets import Facet, agent_facet

FACETS = [
    agent_facet(),
    Facet("on", ("account",), attrgetter("account"), "Account"),
    Facet("state", ("status_now",), lambda row: wording.approval_label(row.status_now), "State"),
    Facet("does", ("risk", "risk_words"), attrgetter("risk_label"), "Risk"),
]


def annotated(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """Add what the facets read and no column of an approval holds."""
    caller = Call.objects.filter(pk=OuterRef("call_id")).order_by().values("caller")
    overdue = When(
        status=Approval.Status.PENDING,
        expires_at__lte=timezone.now(),
        then=Value(Approval.Status.EXPIRED.value),
    )
    return approvals.annotate(
        caller=Subquery(caller), status_now=Case(overdue, default=F("status"))
    )
