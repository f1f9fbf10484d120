"""A workflow's Drift tab."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows.admin.base import get_workflow, workflow_page
from workflows.drift.reports import report_on


@require_safe
def drift(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_workflow(request, pk)
    try:
        reports = report_on(person_of(request), workflow.scope.workflows.all())
    except Refusal as refusal:
        return workflow_page(request, workflow, "drift", {"outage": refusal})
    context = {
        "report": next((each for each in reports if each.workflow == workflow), None),
        "others": [r for r in reports if r.workflow != workflow and r.status == "drifted"],
    }
    return workflow_page(request, workflow, "drift", context)
