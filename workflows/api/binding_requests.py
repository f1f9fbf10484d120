"""The bodies of the routes that preview and bind."""

from typing import Any

from rest_framework import serializers

from foundation.fields import BoundedList, StrictBooleanField
from workflows import limits
from workflows.api import fields
from workflows.api.fields import OPTIONAL
from workflows.binding.grants import Confirmation
from workflows.drafts import Content


class ConfirmationSerializer(serializers.Serializer):
    callSiteId = serializers.CharField(max_length=512)
    requestContractDigest = serializers.CharField(max_length=96)
    attestedRisk = serializers.CharField(max_length=32)
    workflowId = fields.id_field(**OPTIONAL)
    revisionId = fields.id_field(**OPTIONAL)
    unattended = StrictBooleanField(
        required=False, allow_null=True, help_text="Let this write run without asking."
    )


class Confirmed(serializers.Serializer):
    explicitRequestConfirmations = BoundedList(
        child=ConfirmationSerializer(),
        required=False,
        allow_null=True,
        max_length=limits.CALL_SITES,
    )


class Source(serializers.Serializer):
    workflowYaml = fields.text_field()
    inlineWorkflowYamls = fields.children_field()


class Preview(Source):
    executionMode = serializers.CharField(
        **OPTIONAL, help_text="`interactive` (default) or `durable`."
    )
    workflowId = fields.id_field(**OPTIONAL)
    revisionId = fields.id_field(**OPTIONAL)

    def validate_executionMode(self, mode: str | None) -> str | None:
        if (mode or "interactive").lower() not in ("interactive", "durable"):
            raise serializers.ValidationError("Must be interactive or durable.")
        return mode


class SaveAndBind(Preview, Confirmed):
    displayName = fields.name_field(**OPTIONAL)
    teamId = fields.id_field(**OPTIONAL)
    baseVersion = fields.base_version_field()


class Provision(Source, Confirmed):
    displayName = fields.name_field()
    teamId = fields.id_field()
    runImmediately = StrictBooleanField(required=False, allow_null=True, help_text="Default: true.")
    prompt = fields.text_field(**OPTIONAL)
    cron = serializers.CharField(
        **OPTIONAL, max_length=limits.CRON_CHARS, help_text="Also run it on this schedule."
    )
    timezone = serializers.CharField(**OPTIONAL, max_length=64)
    confirmedCallSiteIds = fields.call_sites_field()
    baseVersion = fields.base_version_field()


class BoundWorkflow(serializers.Serializer):
    workflowYamls = BoundedList(
        child=fields.text_field(),
        min_length=1,
        max_length=limits.CHILD_WORKFLOWS + 1,
        help_text="The workflow, then its children.",
    )


class PutBinding(Confirmed):
    revisionId = fields.id_field(**OPTIONAL)
    workflow = BoundWorkflow(
        required=False, allow_null=True, help_text="Default: the newest draft."
    )
    baseVersion = fields.base_version_field()


class Revocation(serializers.Serializer):
    callSiteId = serializers.CharField(max_length=512)


def content_of(body: dict[str, Any]) -> Content:
    return Content(body["workflowYaml"], body.get("inlineWorkflowYamls", {}))


def confirmations_of(body: dict[str, Any]) -> list[Confirmation]:
    return [
        Confirmation(
            given["callSiteId"],
            given["requestContractDigest"],
            given["attestedRisk"],
            given.get("workflowId") or "",
            given.get("revisionId") or "",
            bool(given.get("unattended")),
        )
        for given in body.get("explicitRequestConfirmations", [])
    ]
