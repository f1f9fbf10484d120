"""The bodies of `POST /api/chat`, one class for each `type`."""

from typing import Any, ClassVar

from rest_framework import serializers

from approvals import limits as approval_limits
from approvals import quorums
from approvals.models import Quorum
from connected_services.callers.caller import Caller
from conversations import access, lifecycle, limits
from conversations.models import Conversation, Turn
from conversations.models.conversations import Profile
from conversations.turns import actions
from conversations.turns.actions import Outcome
from conversations.turns.browser_actions import DISPOSITIONS
from foundation.fields import BoundedList, RefusesUnknownFields, StrictBooleanField
from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal, invalid_arguments
from workflows import scopes
from workflows.api.fields import id_field

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=IDENTIFIER_CHARS, **options)


class _Text(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(max_length=limits.PROMPT_CHARS)


class Command(RefusesUnknownFields):
    type_name: ClassVar[str]
    # Whether it is answered with the turn's events even if the client does not ask for them.
    streams: ClassVar[bool] = False
    # A person can stop a turn, or decide, while their own token cannot be renewed.
    needs_credential: ClassVar[bool] = True
    # The field that names the request, before `clientRequestId`.
    id_field_name: ClassVar[str] = ""

    type = serializers.CharField()
    conversationId = serializers.UUIDField()
    clientRequestId = _name(**_OPTIONAL, help_text="Sending the same request again is harmless.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.validated_data.items() if value is not None}

    def prepare(self, caller: Caller) -> None:
        """Ask NyxID for what `perform` will need, since that runs inside a transaction."""
        if self.needs_credential:
            _ = caller.credential

    def perform(self, caller: Caller) -> Outcome:
        raise NotImplementedError

    def conversation(self, caller: Caller) -> Conversation:
        return access.get_conversation(caller, self.given["conversationId"])


class ReadinessCapability(RefusesUnknownFields):
    readinessCapabilityId = _name()
    userServiceId = _name(required=False)
    catalogServiceSlug = _name(required=False)

    def validate(self, attrs: dict[str, str]) -> dict[str, str]:
        if len(attrs) != 2:
            raise serializers.ValidationError("Give one of userServiceId and catalogServiceSlug.")
        return attrs


class Text(Command):
    type_name, streams = "text", True

    conversationId = serializers.UUIDField(**_OPTIONAL)
    prompt = _Text()
    profile = serializers.ChoiceField(Profile.values, **_OPTIONAL)
    planGate = StrictBooleanField(**_OPTIONAL)
    workflowId = id_field(**_OPTIONAL, help_text="For `studio`: the draft to work on.")
    scopeId = id_field(**_OPTIONAL, help_text="That draft's scope, if not the personal one.")
    readinessCapabilities = BoundedList(
        child=ReadinessCapability(), max_length=limits.READINESS_CAPABILITIES, **_OPTIONAL
    )

    def perform(self, caller: Caller) -> Outcome:
        given = self.given
        conversation = self._continued(caller) if "conversationId" in given else self._new(caller)
        return actions.say(
            caller, conversation, given["prompt"], given.get("readinessCapabilities")
        )

    def _new(self, caller: Caller) -> Conversation:
        given, workflow = self.given, None
        if "workflowId" in given:
            scope_id = given.get("scopeId") or scopes.personal_scope(caller.subject).pk
            workflow = scopes.get_workflow(caller, scope_id, given["workflowId"])
        elif "scopeId" in given:
            raise invalid_arguments("`scopeId` only says where `workflowId` is.")
        profile, plan_gate = given.get("profile", Profile.SERVICES), given.get("planGate", False)
        return lifecycle.create(caller, profile, plan_gate=plan_gate, workflow=workflow)

    def _continued(self, caller: Caller) -> Conversation:
        conversation = self.conversation(caller)
        workflow = conversation.workflow
        fixed = {
            "profile": conversation.profile,
            "planGate": conversation.plan_gate,
            "workflowId": workflow and workflow.workflow_id,
            "scopeId": workflow and workflow.scope_id,
        }
        for name, value in fixed.items():
            if self.given.get(name, value) != value:
                raise invalid_arguments(f"`{name}` is fixed when a conversation begins.")
        return conversation


class ActionReport(RefusesUnknownFields):
    actionRequestId = serializers.UUIDField()
    originTurnId = serializers.UUIDField()
    disposition = serializers.ChoiceField(DISPOSITIONS)
    resource = serializers.JSONField(**_OPTIONAL, help_text="Ignored: NyxID is asked instead.")


class ContinueAfterActions(Command):
    type_name, streams = "action.continue", True

    originTurnId = serializers.UUIDField(**_OPTIONAL)
    actions = BoundedList(child=ActionReport(), max_length=limits.CALLS_PER_ROUND)

    def perform(self, caller: Caller) -> Outcome:
        reports = self.given["actions"]
        if any(self.given.get("originTurnId") not in (None, r["originTurnId"]) for r in reports):
            raise invalid_arguments("Each report must have the request's `originTurnId`.")
        return actions.continue_after_actions(caller, self.conversation(caller), reports)


class ResolveApproval(Command):
    type_name, needs_credential = "approval.resolve", False

    requestId = serializers.UUIDField()
    approved = StrictBooleanField()
    reason = serializers.CharField(
        max_length=approval_limits.REASON_CHARS, allow_blank=True, **_OPTIONAL
    )

    def prepare(self, caller: Caller) -> None:
        if caller.may_decide:
            quorums.confirm_roles(caller, Quorum.objects.filter(approval=self.given["requestId"]))

    def perform(self, caller: Caller) -> Outcome:
        given = self.given
        return actions.resolve_approval(
            caller,
            self.conversation(caller),
            given["requestId"],
            approved=given["approved"],
            reason=given.get("reason", ""),
        )


class ResolvePlan(Command):
    type_name, needs_credential = "plan.resolve", False

    planId = serializers.UUIDField()
    planRevision = serializers.IntegerField(**_OPTIONAL)
    confirmed = StrictBooleanField()
    taskId = serializers.UUIDField(**_OPTIONAL)
    expectedStateVersion = serializers.IntegerField(**_OPTIONAL)

    def prepare(self, caller: Caller) -> None:
        _ = caller.may_decide

    def perform(self, caller: Caller) -> Outcome:
        given = self.given
        return actions.resolve_plan(
            caller,
            self.conversation(caller),
            given["planId"],
            confirmed=given["confirmed"],
            revision=given.get("planRevision"),
            expected_version=given.get("expectedStateVersion"),
        )


class Resume(Command):
    type_name = "task.resume"

    def perform(self, caller: Caller) -> Outcome:
        return actions.resume(caller, self.conversation(caller))


class ResolveInput(Command):
    type_name = "input.resolve"

    def to_internal_value(self, data: Any) -> Any:
        message = "No turn waits for input: the model asks its questions in its answer."
        raise Refusal("CHAT_INPUT_NOT_PENDING", message, "Answer with `text`.", status=409)


class Control(Command):
    turnId = serializers.UUIDField()
    expectedStateVersion = serializers.IntegerField(**_OPTIONAL)

    def turn(self, caller: Caller) -> Turn:
        return access.get_turn(self.conversation(caller), self.given["turnId"])


class Stop(Control):
    type_name, needs_credential, id_field_name = "task.stop", False, "stopRequestId"

    stopRequestId = _name(**_OPTIONAL)

    def perform(self, caller: Caller) -> Outcome:
        return actions.stop(caller, self.turn(caller), self.given.get("expectedStateVersion"))


class Steer(Control):
    type_name, id_field_name = "task.steer", "steeringId"

    steeringId = _name(**_OPTIONAL)
    instruction = _Text()
    mayWithdraw = BoundedList(
        child=_name(),
        max_length=limits.CALLS_PER_ROUND,
        help_text="If given, a waiting approval or plan is withdrawn only if its id is here.",
        **_OPTIONAL,
    )

    def perform(self, caller: Caller) -> Outcome:
        given = self.given
        return actions.steer(
            caller,
            self.turn(caller),
            given["instruction"],
            given.get("expectedStateVersion"),
            given.get("mayWithdraw"),
        )


class TryAgain(Control):
    type_name = "task.retry"

    def perform(self, caller: Caller) -> Outcome:
        return actions.try_again(caller, self.turn(caller), self.given.get("expectedStateVersion"))


class StepControl(Control):
    taskId = serializers.UUIDField(**_OPTIONAL)
    stepId = serializers.UUIDField()
    expectedOperationGeneration = serializers.IntegerField(**_OPTIONAL)

    def perform(self, caller: Caller) -> Outcome:
        given = self.given
        return actions.control_step(
            caller,
            self.turn(caller),
            given["stepId"],
            self.type_name.removeprefix("step."),
            given.get("expectedOperationGeneration"),
            given.get("expectedStateVersion"),
        )


class Retry(StepControl):
    type_name, id_field_name = "step.retry", "retryRequestId"

    retryRequestId = _name(**_OPTIONAL)


class Skip(StepControl):
    type_name, id_field_name = "step.skip", "skipRequestId"

    skipRequestId = _name(**_OPTIONAL)


class Continue(StepControl):
    type_name = "step.continue"


COMMANDS: dict[str, type[Command]] = {
    each.type_name: each
    for each in (
        Text,
        ContinueAfterActions,
        ResolveApproval,
        ResolvePlan,
        Stop,
        Steer,
        Resume,
        TryAgain,
        Retry,
        Skip,
        Continue,
        ResolveInput,
    )
}


def parse(body: Any) -> Command:
    type_name = body.get("type") if isinstance(body, dict) else None
    if not isinstance(type_name, str) or type_name not in COMMANDS:
        message = "The body must be a JSON object with a known `type`."
        raise Refusal("INVALID_CHAT_INPUT", message, f"Use one of: {', '.join(COMMANDS)}.")
    command = COMMANDS[type_name](data=body)
    command.is_valid(raise_exception=True)
    return command
