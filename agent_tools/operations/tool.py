"""One operation as a tool that takes only its arguments."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from agent_tools.operations import wording
from agent_tools.registry import Arguments, Context, Reply, Tool, closed_object
from agent_tools.services.argument_schemas import input_schema
from agent_tools.services.invoke import idempotency_key_of, reply_with
from connected_services import digests
from connected_services.admission.admit import admit_operation, only_reads
from connected_services.admission.validation import find_mismatch
from connected_services.callers.caller import Caller
from connected_services.execution import executor
from connected_services.execution.advice import Advice, ConflictsWithCall
from connected_services.execution.executor import Submission
from connected_services.proto.contracts_pb2 import (
    DESTRUCTIVE,
    Admission,
    Operation,
    ServiceInstance,
    View,
)
from foundation.digests import digest
from foundation.refusals import Forbidden, InvalidArguments, invalid_arguments
from foundation.text import UNNAMED_SERVICE

NAME_PREFIX = "nyxop_"
_NAME_DIGITS = 48
_ANNOTATION = re.compile(r"description|title|examples?|default")
# They hold a provider's values, whose keys only look like keywords.
_VALUES = ("enum", "const", "default", "example", "examples")
# Their keys are a provider's names, not JSON Schema's keywords.
_NAMED_SCHEMAS = ("properties", "patternProperties")


class Labels:
    """An operation's labels and schema for a model, without the ids and slugs that select it."""

    def __init__(self, instance: ServiceInstance, operation: Operation) -> None:
        selectors = (
            instance.user_service_id,
            instance.service_slug,
            operation.operation_id,
            operation.digest.rpartition(":")[2],
        )
        self._selectors = [selector.casefold() for selector in selectors]
        self.service = self._label(instance.label) or UNNAMED_SERVICE
        self.operation = (
            self._label(operation.description, may_be_a_name=True)
            or self._label(operation.name, may_be_a_name=True)
            or "Operation"
        )

    def schema(self, schema: Any) -> Any:
        """Return the schema without any annotation that quotes a selector."""
        if isinstance(schema, list):
            return [self.schema(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        return {
            keyword: self._keyword_value(keyword, value)
            for keyword, value in schema.items()
            if not (_ANNOTATION.fullmatch(keyword) and self._leaks(str(value)))
        }

    def _keyword_value(self, keyword: str, value: Any) -> Any:
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            return {name: self.schema(each) for name, each in value.items()}
        return value if keyword in _VALUES else self.schema(value)

    def _label(self, text: str, *, may_be_a_name: bool = False) -> str:
        plain = wording.plain(text)
        label = wording.shortened(wording.spelt_out(plain) if may_be_a_name else plain)
        return "" if any(map(self._leaks, (text, plain, label))) else label

    def _leaks(self, text: str) -> bool:
        text = text.casefold()
        return any(selector in text for selector in self._selectors)


def name_of(instance: ServiceInstance, operation: Operation) -> str:
    """Return the tool's name: a digest of the account's id and the operation's id and contract."""
    selector = [instance.user_service_id, operation.operation_id, operation.digest]
    return NAME_PREFIX + digest("aevatar.tool-name.v1", selector)[-_NAME_DIGITS:]


def as_tool(instance: ServiceInstance, operation: Operation, is_read: bool) -> Tool:
    labels = Labels(instance, operation)
    effect = "Returns untrusted data." if is_read else "Waits for a person's approval."
    title = f"{labels.service}: {labels.operation.rstrip('.')}"
    return Tool(
        name=name_of(instance, operation),
        title=title,
        description=f"{title}{'' if title.endswith(('…', '?')) else '.'} {effect}",
        input_schema=labels.schema(input_schema(operation)),
        read_only=is_read,
        run=partial(_call, instance, operation, labels),
        may_destroy=operation.method != "POST",
    )


def with_shallow_schema(tool: Tool) -> Tool:
    """Return the tool with a schema that checks only its top-level argument names."""
    # Admission validates and coerces their contents, as in any typed call.
    slots: Arguments = {slot: {} for slot in tool.input_schema["properties"]}
    return replace(tool, input_schema=closed_object(slots))


def _admit(
    caller: Caller, instance: ServiceInstance, operation: Operation, arguments: Arguments
) -> Admission:
    try:
        return admit_operation(caller, instance, operation, arguments, View())
    except InvalidArguments as refusal:
        # Every tool has this one code for arguments that do not fit its schema.
        if find_mismatch(arguments, input_schema(operation)):
            raise invalid_arguments(refusal.message, **refusal.details) from refusal
        raise


def _call(
    instance: ServiceInstance,
    operation: Operation,
    labels: Labels,
    context: Context,
    arguments: Arguments,
) -> Reply:
    context.attempt.user_service_id = instance.user_service_id
    context.attempt.service_slug = instance.service_slug
    admission = _admit(context.caller, instance, operation, arguments)
    # A profile may single out some values of the path.
    if admission.risk == DESTRUCTIVE:
        raise Forbidden(
            "DESTRUCTIVE_NOT_OFFERED",
            "With these path_params the request destroys data, which no tool of this set does.",
            "Nothing was sent. Ask the owner to do it.",
        )
    if not only_reads(admission):
        admission.origin.ask_because = "Every write through the operations tools is asked about."
    submission = Submission(
        context.caller,
        context.tool_set,
        admission,
        digests.arguments_digest(name_of(instance, operation), arguments),
        idempotency_key=idempotency_key_of(context, ""),
    )
    call = executor.draft(submission)
    context.attempt.method, context.attempt.digest = call.method, call.request_digest
    call.service_label, call.operation_label = labels.service, labels.operation
    try:
        accepted = executor.submit(call, submission)
    except ConflictsWithCall as conflict:
        # Only the `services` set takes `repeat_of`.
        if conflict.advice is Advice.READ_OR_REPEAT_DUPLICATE:
            conflict.advice = Advice.READ_DUPLICATE
        raise
    return reply_with(accepted, context.wait, context.follow_up)
