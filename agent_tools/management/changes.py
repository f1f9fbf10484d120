"""Actions that change NyxID's records. They go through the executor, and hide any credential."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils.crypto import salted_hmac

from agent_tools import limits
from agent_tools.management.actions import Action
from agent_tools.registry import Arguments, Context, Reply
from agent_tools.services.get_call import parse_call_id
from agent_tools.services.inventory import IDENTIFIER
from agent_tools.services.invoke import idempotency_key_of, reply_with
from connected_services import digests
from connected_services.callers.caller import Caller
from connected_services.execution import executor, repeats
from connected_services.execution.executor import Accepted, Submission
from connected_services.proto.contracts_pb2 import (
    Admission,
    ProxyRequest,
    Risk,
    Selector,
    ServiceInstance,
)
from foundation.refusals import invalid_arguments

# The name of the argument, and of the field in NyxID's body.
SECRET = "credential"
REPEAT_FIELDS: dict[str, dict[str, Any]] = {
    "idempotency_key": {
        "type": "string",
        "description": "Your name for a change. Sending it again returns the first call.",
    },
    "repeat_of": IDENTIFIER | {"description": "An unresolved call_id to repeat on purpose."},
}


@dataclass(frozen=True)
class Change:
    # For the approver: a few words, then whole sentences.
    title: str
    explanation: list[str]
    request: ProxyRequest
    instance: ServiceInstance
    instance_digest: str = ""


@dataclass(frozen=True)
class Mutation(Action):
    # It never sees the credential, only a stand-in.
    plan: Callable[[Caller, Arguments], Change]

    @property
    def arguments(self) -> tuple[str, ...]:
        return (*super().arguments, *REPEAT_FIELDS)

    def perform(self, tool: str, context: Context, arguments: Arguments) -> Reply:
        caller = context.caller
        key = idempotency_key_of(context, arguments.pop("idempotency_key", ""))
        secret = _take_secret(caller, arguments, key)
        arguments_digest = digests.arguments_digest(tool, {"action": self.name, **arguments})
        first = repeats.with_key(caller, key)
        if first and first.arguments_digest == arguments_digest:
            return reply_with(Accepted(first, is_replay=True), context.wait, context.follow_up)

        change = self.plan(caller, arguments)
        selector = Selector.Management(
            tool=tool,
            action=self.name,
            instance_digest=change.instance_digest,
            secret_field=SECRET if secret else "",
        )
        admission = Admission(
            instance=change.instance,
            selector=Selector(management=selector),
            request=change.request,
            risk=self.risk,
        )
        submission = Submission(
            caller,
            context.tool_set,
            admission,
            arguments_digest,
            idempotency_key=key,
            repeat_of=parse_call_id(arguments, "repeat_of") if "repeat_of" in arguments else None,
            explanation=change.explanation,
            secret=secret,
        )
        call = executor.draft(submission)
        call.operation_label = change.title
        attempt = context.attempt
        attempt.user_service_id, attempt.service_slug = call.user_service_id, call.service_slug
        attempt.method, attempt.digest = call.method, call.request_digest
        return reply_with(executor.submit(call, submission), context.wait, context.follow_up)


def mutation(
    name: str,
    does: str,
    risk: Risk,
    plan: Callable[[Caller, Arguments], Change],
    *required: str,
    optional: tuple[str, ...] = (),
) -> Mutation:
    return Mutation(name, does, required, optional, risk, plan)


def _take_secret(caller: Caller, arguments: Arguments, idempotency_key: str) -> str:
    """Return the credential argument, and replace it in `arguments` with its HMAC."""
    # Digests then differ for different credentials, but cannot be used to test a guess.
    if SECRET not in arguments:
        return ""
    secret: str = arguments.pop(SECRET)
    if not (core := secret.strip()):
        raise invalid_arguments(f"`{SECRET}` must not be blank.", argument=SECRET)
    for name, value in (arguments | {"idempotency_key": idempotency_key}).items():
        if len(core) >= limits.RECOGNISABLE_SECRET_CHARS and core in str(value):
            message = f"`{name}` must not contain the credential: it is stored and shown."
            raise invalid_arguments(message, argument=name)
    salt = f"aevatar.management.secret.v1:{caller.subject}"
    arguments[SECRET] = salted_hmac(salt, secret, algorithm="sha256").hexdigest()
    return secret
