from contextlib import AbstractContextManager
from functools import partial
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services import audit
from connected_services.api.authentication import caller_of
from foundation.fields import StrictBooleanField
from foundation.refusals import Refusal
from workflows import scopes
from workflows.api import fields
from workflows.api.drafts import CURSOR
from workflows.api.fields import OPTIONAL, ItemPages, KnownFieldsOnly, validated
from workflows.models import Delivery, Role, Trigger
from workflows.models.triggers import DeliveryStatus, Signature
from workflows.triggers import actions, documents, intake
from workflows.unattended import actions as starters
from workflows.unattended.documents import pending_revocations

_HOLDS_A_SECRET = {"Cache-Control": "no-store"}


class TriggerSettings(KnownFieldsOnly):
    when = serializers.CharField(
        **OPTIONAL, help_text="JMESPath over event, delivery_id and body. Default: every delivery."
    )
    displayName = fields.name_field(**OPTIONAL)
    enabled = StrictBooleanField(required=False, allow_null=True)
    confirmedCallSiteIds = fields.call_sites_field()


class TriggerSecret(KnownFieldsOnly):
    secret = fields.text_field(**OPTIONAL, help_text="Default: one is made.")


class NewTrigger(TriggerSettings, TriggerSecret):
    signature = serializers.ChoiceField(Signature.values)


class DeliveryReplay(KnownFieldsOnly):
    mayRepeatWrites = StrictBooleanField(
        required=False, allow_null=True, help_text="Must be true: the whole workflow runs again."
    )


class DeliveryQuery(serializers.Serializer):
    status = serializers.ChoiceField(DeliveryStatus.values, required=False)


def _settings(body: dict[str, Any]) -> actions.Settings:
    return actions.Settings(
        body.get("when", ""),
        body.get("displayName", ""),
        body.get("confirmedCallSiteIds", ()),
        body.get("enabled"),
    )


def _trigger(request: Request, scope_id: str, workflow_id: str, trigger_id: UUID) -> Trigger:
    caller = caller_of(request)
    workflow = scopes.get_workflow(caller, scope_id, workflow_id)
    return actions.get_trigger(caller, workflow, trigger_id)


def _delivery(request: Request, delivery_id: UUID, **ids: Any) -> Delivery:
    return actions.get_delivery(_trigger(request, **ids), delivery_id)


def _accepted(trigger_id: UUID, **more: Any) -> Response:
    return Response({"triggerId": str(trigger_id), "accepted": True, **more}, HTTPStatus.ACCEPTED)


def _audited(request: Request) -> AbstractContextManager[None]:
    return audit.recording_refusals(caller_of(request), audit.Attempt("trigger"))


# It is a sender's to call, and no part of the API that clients are written against.
@extend_schema(exclude=True)
class WebhookView(APIView):
    """Receives deliveries. The signature is their only credential."""

    authentication_classes = permission_classes = ()

    def post(self, request: Request, trigger_id: UUID) -> Response:
        receipt = intake.receive(trigger_id, request._request)
        delivery = receipt.delivery
        answer = {"id": str(delivery.pk), "status": delivery.status, "duplicate": receipt.is_repeat}
        return Response(answer, HTTPStatus.ACCEPTED)


_route = partial(extend_schema, tags=["Triggers"])
_command = partial(_route, request=None, responses={202: dict})


class TriggersView(APIView):
    @_route(
        summary="List a workflow's triggers",
        operation_id="list_triggers",
        parameters=[CURSOR],
        responses=dict,
    )
    def get(self, request: Request, scope_id: str, workflow_id: str) -> Response:
        caller = caller_of(request)
        workflow = scopes.get_workflow(caller, scope_id, workflow_id)
        mine = actions.visible_triggers(caller).filter(workflow=workflow)
        page = ItemPages().page_of(mine, request, documents.summary)
        return Response(page | {"pendingRevocations": pending_revocations(workflow, Trigger.noun)})

    @_route(summary="Give a workflow a webhook", request=NewTrigger, responses={201: dict})
    def post(self, request: Request, scope_id: str, workflow_id: str) -> Response:
        """It mints a NyxID key, so it takes a person. The secret is shown only in this answer."""
        person = caller_of(request)
        with _audited(request):
            workflow = scopes.get_workflow(person, scope_id, workflow_id, Role.RUNNER)
            body = validated(NewTrigger, request)
            trigger, secret = actions.create(
                person, workflow, _settings(body), body["signature"], body.get("secret", "")
            )
        made = {"triggerId": trigger.public_id, "url": documents.webhook_url(trigger)}
        headers = _HOLDS_A_SECRET | {"Location": f"{request.path}/{trigger.pk}"}
        return Response(made | {"secret": secret}, HTTPStatus.CREATED, headers=headers)


class TriggerView(APIView):
    @_route(summary="Read a trigger", responses=dict)
    def get(self, request: Request, **ids: Any) -> Response:
        return Response(documents.summary(_trigger(request, **ids)))

    @_command(summary="Replace a trigger's settings", request=TriggerSettings)
    def put(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            trigger = _trigger(request, **ids)
            settings = _settings(validated(TriggerSettings, request))
            return _accepted(actions.update(caller_of(request), trigger, settings).pk)

    @_command(summary="Delete a trigger with its deliveries, and revoke its key")
    def delete(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            trigger = _trigger(request, **ids)
            waiting = trigger.waiting().count()
            is_revoked = starters.delete(caller_of(request), trigger)
        revocation = "revoked" if is_revoked else "pending"
        return _accepted(ids["trigger_id"], keyRevocation=revocation, discarded=waiting)


class EnableView(APIView):
    @_command(summary="Enable a trigger, and start what waits", operation_id="enable_trigger")
    def post(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            actions.enable(caller_of(request), trigger := _trigger(request, **ids))
        return _accepted(trigger.pk)


class DisableView(APIView):
    @_command(summary="Disable a trigger: its deliveries wait", operation_id="disable_trigger")
    def post(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            actions.disable(caller_of(request), trigger := _trigger(request, **ids))
        return _accepted(trigger.pk)


class RenewKeyView(APIView):
    @_command(
        summary="Give a trigger a new key, and revoke the old one", operation_id="renew_trigger_key"
    )
    def post(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            return _accepted(actions.renew_key(caller_of(request), _trigger(request, **ids)).pk)


class ReplaceSecretView(APIView):
    @_route(
        summary="Replace a trigger's signing secret",
        responses=dict,
        operation_id="replace_trigger_secret",
        request=TriggerSecret,
    )
    def post(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            trigger = _trigger(request, **ids)
            given = validated(TriggerSecret, request).get("secret", "")
            secret = actions.replace_secret(caller_of(request), trigger, given)
        return Response({"triggerId": trigger.public_id, "secret": secret}, headers=_HOLDS_A_SECRET)


class DiscardView(APIView):
    @_command(summary="Discard a trigger's waiting deliveries", operation_id="discard_deliveries")
    def post(self, request: Request, **ids: Any) -> Response:
        with _audited(request):
            trigger = _trigger(request, **ids)
            count = actions.discard_waiting(caller_of(request), trigger, timezone.now())
        return _accepted(trigger.pk, discarded=count)


class DeliveriesView(APIView):
    @_route(
        summary="List a trigger's deliveries, newest first",
        operation_id="list_deliveries",
        parameters=[CURSOR, DeliveryQuery],
        responses=dict,
    )
    def get(self, request: Request, **ids: Any) -> Response:
        trigger, query = _trigger(request, **ids), DeliveryQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        wanted = trigger.deliveries.filter(**query.validated_data).prefetch_related("run__sequels")
        summary = partial(documents.delivery_summary, caller_of(request))
        return Response(ItemPages().page_of(wanted, request, summary))


class DeliveryView(APIView):
    @_route(summary="Read a delivery, with its body", responses=dict)
    def get(self, request: Request, **ids: Any) -> Response:
        return Response(documents.delivery_detail(caller_of(request), _delivery(request, **ids)))


class ReplayView(APIView):
    @_command(summary="Replay a delivery", operation_id="replay_delivery", request=DeliveryReplay)
    def post(self, request: Request, **ids: Any) -> Response:
        """A delivery has one replay, so asking again changes nothing. A replay can be replayed."""
        person = caller_of(request)
        with _audited(request):
            delivery = _delivery(request, **ids)
            if not validated(DeliveryReplay, request).get("mayRepeatWrites"):
                raise Refusal(
                    "TRIGGER_REPLAY_UNCONFIRMED",
                    "A replay runs the whole workflow, and may repeat writes that were made.",
                    'Send {"mayRepeatWrites": true} if that is what you want.',
                )
            replay = actions.replay(person, delivery)
        return Response(documents.delivery_summary(person, replay), HTTPStatus.ACCEPTED)
