from datetime import UTC
from functools import partial
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services import audit
from connected_services.api.authentication import caller_of
from foundation.fields import FailFastDict, StrictBooleanField
from foundation.refusals import invalid_arguments
from workflows import limits, scopes
from workflows.api import fields
from workflows.api.drafts import CURSOR
from workflows.api.fields import OPTIONAL, ItemPages, KnownFieldsOnly, validated
from workflows.models import Role, Schedule
from workflows.schedules import actions, documents, timing
from workflows.schedules.documents import ONE_SHOT, RECURRING
from workflows.schedules.inputs import Input
from workflows.unattended import actions as starters
from workflows.unattended.documents import pending_revocations


class Cron(KnownFieldsOnly):
    cronExpression = serializers.CharField(**OPTIONAL, max_length=limits.CRON_CHARS)
    timezone = serializers.CharField(**OPTIONAL, max_length=64, help_text="Default: UTC.")


class CronPreview(Cron):
    count = serializers.IntegerField(
        required=False, allow_null=True, max_value=limits.PREVIEWED_FIRINGS
    )
    fromUtc = serializers.DateTimeField(required=False, allow_null=True, default_timezone=UTC)


class Configuration(Cron):
    scheduleId = fields.id_field(**OPTIONAL)
    displayName = fields.name_field(**OPTIONAL)
    scheduleMode = serializers.CharField(**OPTIONAL, help_text=f"{RECURRING} or {ONE_SHOT}.")
    oneShotFireAt = serializers.DateTimeField(required=False, allow_null=True, default_timezone=UTC)
    enabled = StrictBooleanField(required=False, allow_null=True, help_text="Default: true.")
    prompt = fields.text_field(**OPTIONAL)
    headers = FailFastDict(child=fields.text_field(), required=False, allow_null=True)
    confirmedCallSiteIds = fields.call_sites_field()

    def validate_scheduleId(self, schedule_id: str | None) -> str | None:
        if schedule_id == "preview":
            raise serializers.ValidationError("This is the name of a route. Choose another.")
        return schedule_id

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        is_one_shot = bool(super().validate(attrs).get("oneShotFireAt"))
        mode = ONE_SHOT if is_one_shot else RECURRING
        if (attrs.get("scheduleMode") or mode).lower() != mode.lower():
            problem = f"It is {ONE_SHOT} with oneShotFireAt, and {RECURRING} without."
            raise serializers.ValidationError({"scheduleMode": problem})
        if is_one_shot and attrs.get("cronExpression") and not attrs.get("scheduleMode"):
            raise serializers.ValidationError("Give cronExpression or oneShotFireAt, not both.")
        return attrs


def _settings(body: dict[str, Any]) -> actions.Settings:
    zone, now = body.get("timezone", ""), timezone.now()
    if "oneShotFireAt" in body:
        times = timing.once(body["oneShotFireAt"], zone, now)
    else:
        times = timing.recurring(body.get("cronExpression", ""), zone, now)
    return actions.Settings(
        times,
        body.get("displayName", ""),
        Input(body.get("prompt", ""), body.get("headers", {})),
        body.get("enabled", True),
        body.get("confirmedCallSiteIds", ()),
        chosen_at=now,
    )


def _schedule(request: Request, scope_id: str, workflow_id: str, schedule_id: str) -> Schedule:
    caller = caller_of(request)
    workflow = scopes.get_workflow(caller, scope_id, workflow_id)
    return actions.get_schedule(caller, workflow, schedule_id)


def _accepted(schedule: Schedule, **more: Any) -> Response:
    workflow = schedule.workflow
    collection = f"/api/scopes/{workflow.scope_id}/workflows/{workflow.workflow_id}/schedules"
    receipt = {"scheduleId": schedule.schedule_id, "accepted": True, **more}
    return Response(receipt, 202, headers={"Location": f"{collection}/{schedule.schedule_id}"})


@extend_schema(tags=["Schedules"])
class SchedulesView(APIView):
    @extend_schema(
        summary="List a workflow's schedules",
        operation_id="list_schedules",
        parameters=[CURSOR],
        responses=dict,
    )
    def get(self, request: Request, scope_id: str, workflow_id: str) -> Response:
        caller = caller_of(request)
        workflow = scopes.get_workflow(caller, scope_id, workflow_id)
        mine = actions.visible_schedules(caller).filter(workflow=workflow)
        page = ItemPages().page_of(mine, request, partial(documents.summary, caller))
        return Response(page | {"pendingRevocations": pending_revocations(workflow, Schedule.noun)})

    @extend_schema(summary="Schedule a workflow", request=Configuration, responses={202: dict})
    def post(self, request: Request, scope_id: str, workflow_id: str) -> Response:
        """It mints a NyxID key for exactly the workflow's services, so it takes a person."""
        person = caller_of(request)
        with audit.recording_refusals(person, audit.Attempt("schedule")):
            workflow = scopes.get_workflow(person, scope_id, workflow_id, Role.RUNNER)
            body = validated(Configuration, request)
            schedule_id = body.get("scheduleId", "")
            return _accepted(actions.create(person, workflow, _settings(body), schedule_id))


@extend_schema(tags=["Schedules"])
class PreviewView(APIView):
    @extend_schema(
        summary="List the times of a cron expression", request=CronPreview, responses=dict
    )
    def post(self, request: Request, scope_id: str, workflow_id: str) -> Response:
        body = validated(CronPreview, request)
        since = body.get("fromUtc", timezone.now())
        if abs(since - timezone.now()) > limits.PREVIEW_HORIZON:
            raise invalid_arguments(f"fromUtc is over {limits.PREVIEW_HORIZON.days} days away.")
        times = timing.recurring(body.get("cronExpression", ""), body.get("timezone", ""), since)
        upcoming = times.next_few(since, max(body.get("count", 0), 0) or 5)
        return Response(
            {
                "cronExpression": times.cron,
                "timezone": times.time_zone,
                "nextFireTimes": [each.isoformat() for each in upcoming],
            }
        )


@extend_schema(tags=["Schedules"])
class ScheduleView(APIView):
    @extend_schema(summary="Read a schedule and its last firings", responses=dict)
    def get(self, request: Request, **ids: str) -> Response:
        return Response(documents.detail(caller_of(request), _schedule(request, **ids)))

    @extend_schema(summary="Replace a schedule", request=Configuration, responses={202: dict})
    def put(self, request: Request, **ids: str) -> Response:
        with audit.recording_refusals(caller_of(request), audit.Attempt("schedule")):
            schedule = _schedule(request, **ids)
            settings = _settings(validated(Configuration, request))
            return _accepted(actions.update(caller_of(request), schedule, settings))

    @extend_schema(summary="Delete a schedule, and revoke its key", responses={202: dict})
    def delete(self, request: Request, **ids: str) -> Response:
        with audit.recording_refusals(caller_of(request), audit.Attempt("schedule")):
            schedule = _schedule(request, **ids)
            is_revoked = starters.delete(caller_of(request), schedule)
        return _accepted(schedule, keyRevocation="revoked" if is_revoked else "pending")


_command = partial(extend_schema, tags=["Schedules"], request=None, responses={202: dict})


class EnableView(APIView):
    @_command(summary="Enable a schedule", operation_id="enable_schedule")
    def post(self, request: Request, **ids: str) -> Response:
        actions.enable(caller_of(request), schedule := _schedule(request, **ids))
        return _accepted(schedule)


class DisableView(APIView):
    @_command(summary="Disable a schedule", operation_id="disable_schedule")
    def post(self, request: Request, **ids: str) -> Response:
        with audit.recording_refusals(caller_of(request), audit.Attempt("schedule")):
            actions.disable(caller_of(request), schedule := _schedule(request, **ids))
        return _accepted(schedule)


class RunNowView(APIView):
    @_command(summary="Fire a schedule now, besides its own times", operation_id="run_schedule_now")
    def post(self, request: Request, **ids: str) -> Response:
        run = actions.run_now(caller_of(request), schedule := _schedule(request, **ids))
        return _accepted(schedule, runId=str(run.pk), scheduledFireAt=run.created_at.isoformat())


class RenewKeyView(APIView):
    @_command(
        summary="Give a schedule a new key, and revoke the old one",
        operation_id="renew_schedule_key",
    )
    def post(self, request: Request, **ids: str) -> Response:
        return _accepted(actions.renew_key(caller_of(request), _schedule(request, **ids)))
