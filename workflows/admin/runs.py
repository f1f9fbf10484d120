"""The run pages. A scope's members see a run's state, and only its invoker sees its data."""

from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from connected_services.callers.caller import Caller
from connected_services.execution.actions import visible_calls
from connected_services.models import Call
from console.framework import filters, origins, readable, refusals, waiting
from console.framework.facets import Facet
from console.framework.history import (
    HistoryAdmin,
    RowsAndStart,
    TimeWindow,
    nth_newest_time,
    parse_uuid,
)
from console.framework.names import account_names_of
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from workflows import limits, scopes
from workflows.admin import retrying, run_errors, run_facets, run_questions, run_steps, wording
from workflows.admin.base import for_scripts, part, workflows_with_deleted
from workflows.binding import proofs
from workflows.drift import checks
from workflows.models import Role, Run, StepRun, values
from workflows.models.runs import Pause, RunMode, RunStatus
from workflows.retries import actions as retries
from workflows.runs import actions, documents, rehearsals
from workflows.runs.files import access
from workflows.runs.service_calls import step_id_of
from workflows.runs.waits import questions

_LIVE_PARTS = ("outcome", "questions", "withheld", "files", "graph", "steps")
_CLEARED_BY_BINDING = (*checks.CODES, proofs.GRANT_REQUIRED, proofs.ADMISSION_REQUIRED)


@admin.register(Run)
class RunAdmin(HistoryAdmin):
    menu_position = 24
    introduction = "The runs of your scopes. Only its invoker sees a run's inputs and outputs."
    list_display = ["run", "state", "kind", "started_by", "through", "started", "took"]
    list_filter = ["status", "mode", "workflow"]
    search_fields = ["workflow__name", "=id"]

    def rows_for(self, person: Caller) -> QuerySet[Run]:
        return actions.visible_runs(person).select_related("workflow")

    def rows_and_window_start(self, request: HttpRequest, in_time: Q, size: int) -> RowsAndStart:
        """Limit a search to a period in which no workflow or person has over `size` runs."""
        person, runs = person_of(request), Run.objects.filter(in_time)
        edge = Subquery(nth_newest_time(runs.filter(workflow=OuterRef("pk")), size))
        edges = dict(workflows_with_deleted(person).annotate(edge=edge).values_list("pk", "edge"))
        mine = nth_newest_time(runs.filter(invoker=person.subject), size)
        since = max(filter(None, [*edges.values(), *mine]), default=None)

        rows = run_facets.annotated(Run.objects.select_related("workflow"))
        # Otherwise one busy schedule would hide the runs of every other workflow.
        for workflow_id, its_edge in edges.items():
            if since and request.GET.getlist("workflow__id__exact") == [str(workflow_id)]:
                return rows.filter(workflow=workflow_id), its_edge
        # The same runs as `rows_for`, whose join no index can serve.
        return rows.filter(Q(workflow__in=edges) | Q(invoker=person.subject)), since

    def facets(self, request: HttpRequest, window: TimeWindow) -> list[Facet]:
        return run_facets.FACETS

    def exact_matches(self, rows: QuerySet, term: str) -> list[QuerySet]:
        return [rows.filter(pk__in=[parse_uuid(term)])]

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("state/", require_safe(for_scripts(self.state_view)), "state"),
            ("steps/<int:step_id>/", require_safe(for_scripts(self.step_view)), "step"),
            ("values/<slug:ref>/", require_safe(self.value_view), "value"),
            ("resume/", require_POST(self.resume_view), "resume"),
            ("answer/", require_POST(self.answer_view), "answer"),
            ("stop/", require_POST(self.stop_view), "stop"),
            ("retry/", require_POST(self.retry_view), "retry"),
            ("again/", require_http_methods(["GET", "HEAD", "POST"])(self.again_view), "again"),
        ]
        guarded = self.admin_site.admin_view
        return [
            *(
                path(f"<uuid:run_id>/{route}", guarded(view), name=f"workflows_run_{name}")
                for route, view, name in routes
            ),
            *super().get_urls(),
        ]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        run = self.get_object(request, object_id)
        context = _state(request, run) | {"title": f"{_noun(run)} of {run.workflow}"}
        if context["sees_data"]:
            context["input"] = run_steps.value_of(run, run.input_ref)
        return self.page(request, "admin/workflows/run.html", context)

    def state_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        run = self.get_object(request, str(run_id))
        if request.GET.get("since") == str(run.state_version):
            return HttpResponse(status=204)
        context = _state(request, run)
        parts = {name: part(request, name, context) for name in _LIVE_PARTS}
        return JsonResponse(
            {"version": run.state_version, "isRunning": context["is_running"], "parts": parts}
        )

    def step_view(self, request: HttpRequest, run_id: UUID, step_id: int) -> HttpResponse:
        run, person = self.get_object(request, str(run_id)), person_of(request)
        step = get_object_or_404(run.steps.select_related("call"), pk=step_id)
        context = run_steps.listing(run, step, request.GET) | {
            "run": run,
            "step": step,
            "tallies": run_steps.tallies_of(step.children.all())[step.pk],
            "graph": run_steps.graph_of(run, step),
            # Studio shows a step without the steps inside it.
            "only_data": "only_data" in request.GET,
        }
        if actions.is_invoker(person, run):
            context |= {
                "sees_data": True,
                "input": run_steps.value_of(run, step.input_ref),
                "output": run_steps.value_of(run, step.output_ref),
                "call": step.call,
                "error": step.error
                and run_errors.shown(run, step.error, account_names_of(request)),
                "events": questions.event_documents(run, run.events.filter(step=step)),
            }
        return JsonResponse({"html": part(request, "step", context)})

    def value_view(self, request: HttpRequest, run_id: UUID, ref: str) -> HttpResponse:
        run = self.get_object(request, str(run_id))
        # The run's credential is kept beside its values, so only a value's own reference will do.
        is_value = ref in (run.input_ref, run.output_ref) or any(
            run.steps.filter(**{column: ref}).exists() for column in ("input_ref", "output_ref")
        )
        is_shown = is_value and actions.is_invoker(person_of(request), run)
        if not is_shown or (text := values.load(run, ref)) is None:
            raise Http404
        response = HttpResponse(text, content_type="text/plain; charset=utf-8")
        response["Content-Disposition"] = str(content_disposition_header(True, f"{ref}.txt"))
        return response

    def resume_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        return self._act(request, run_id, actions.resume)

    def answer_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        return self._act(request, run_id, partial(run_questions.answer, request.POST))

    def stop_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        return self._act(request, run_id, actions.stop)

    def retry_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        return redirect(retries.retry(person_of(request), self.get_object(request, str(run_id))))

    def again_view(self, request: HttpRequest, run_id: UUID) -> HttpResponse:
        run, is_confirming = self.get_object(request, str(run_id)), request.method == "POST"
        if run.following() and not is_confirming:
            return redirect(run)
        context = retrying.before_running_again(request, run)
        if is_confirming and (request.POST.get("shown") == context["shown"] or run.following()):
            revision_id = str(context["binding"].revision)
            return redirect(retries.run_again(person_of(request), run, revision_id))
        context["has_changed"] = is_confirming
        status = 409 if is_confirming else 200
        return self.page(request, "admin/workflows/run_again.html", context, status)

    def _act(self, request: HttpRequest, run_id: UUID, action: Any) -> HttpResponse:
        run = self.get_object(request, str(run_id))
        try:
            action(person_of(request), run)
        except Refusal as refusal:
            refusals.warn(request, refusal)
        return redirect(self.url("change", run.pk))

    @admin.display(description="workflow", ordering="workflow__name")
    def run(self, run: Run) -> str:
        return readable.visible(run.workflow.name)

    @admin.display(ordering="status")
    def state(self, run: Any) -> str:
        return filters.badge(wording.RUN_STATES[run.status_now])

    @admin.display(ordering="mode")
    def kind(self, run: Run) -> str:
        return run.get_mode_display()

    def started_by(self, run: Any) -> str:
        return readable.visible(run.shown["by"])

    @admin.display(ordering="caller")
    def through(self, run: Any) -> str:
        return readable.visible(run.shown["agent"])

    @admin.display(ordering="created_at")
    def started(self, run: Run) -> str:
        return filters.ago(run.created_at)

    def took(self, run: Run) -> str:
        return wording.duration(run.created_at, run.ended_at)


@origins.finders.register
def run_behind(person: Caller, call: Call) -> origins.Origin | None:
    step_id = step_id_of(call)
    run = actions.visible_runs(person).filter(steps=step_id).first() if step_id else None
    if run is None:
        return None
    return origins.Origin(
        "See the run", run.get_absolute_url(), partial(actions.resume, person, run)
    )


def _state(request: HttpRequest, run: Run) -> dict[str, Any]:
    person = person_of(request)
    sees_data = actions.is_invoker(person, run)
    paused = run.steps.exclude(pause="")
    return run_steps.listing(run, None, request.GET) | {
        "run": run,
        "noun": _noun(run),
        "state": wording.RUN_STATES[documents.status_of(run)],
        "is_running": run.status == RunStatus.RUNNING,
        "took": wording.duration(run.created_at, run.ended_at),
        "graph": run_steps.graph_of(run, None),
        "sees_data": sees_data,
        "output": run_steps.value_of(run, run.output_ref) if sees_data else None,
        "error": sees_data
        and run.error
        and run_errors.shown(run, run.error, account_names_of(request)),
        "questions": run_questions.cards(run) if sees_data else [],
        "withheld": rehearsals.withheld_writes(run) if sees_data else [],
        "files": access.files_of(person, run),
        "approvals": _approvals(person, paused),
        "uncertain": _uncertain(person, paused),
        "ways_on": retrying.ways_on(person, run),
        "is_parked": paused.filter(pause=Pause.AUTHORIZATION).exists(),
        "needs_new_binding": run.error_code in _CLEARED_BY_BINDING and not run.workflow.deleted_at,
        "may_resume": actions.is_credential_owner(person, run),
        "may_stop": sees_data
        or scopes.has_role(person.subject, run.workflow.scope_id, Role.BINDER),
    }


def _noun(run: Run) -> str:
    return "Rehearsal" if run.mode == RunMode.REHEARSAL else "Run"


def _approvals(person: Caller, paused: QuerySet[StepRun]) -> dict[str, Any]:
    mine = waiting.open_approvals(person).filter(call_id__in=paused.values("call"))
    others = waiting.left_to_others(person).filter(call_id__in=paused.values("call"))
    return {"first": mine.first(), "count": mine.count(), "of_others": others.first()}


def _uncertain(person: Caller, paused: QuerySet[StepRun]) -> QuerySet[Call]:
    calls = paused.filter(pause=Pause.RECONCILIATION).values("call")
    return visible_calls(person).filter(pk__in=calls)[: limits.SHOWN_WAITS]
