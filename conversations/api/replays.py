"""Performs a command once, however often a client sends it with the same request id."""

from django.db import IntegrityError, transaction
from rest_framework.exceptions import APIException

from connected_services.callers.caller import Caller
from conversations import models
from conversations.access import ConversationNotFound
from conversations.api.commands import Command
from conversations.turns.actions import Outcome
from foundation.digests import digest
from foundation.refusals import Refusal, invalid_arguments

# They may differ between two tries of one request.
_INCIDENTAL = ("clientRequestId", "expectedStateVersion")


def request_id_of(command: Command, in_header: str) -> str:
    given = command.given
    return str(given.get(command.id_field_name) or given.get("clientRequestId") or in_header)


def perform_once(
    caller: Caller, command: Command, request_id: str, *, is_reconnection: bool = False
) -> Outcome:
    record = _record_of(caller, command, request_id)
    if first := _first(record):
        return first
    if is_reconnection:
        raise invalid_arguments(
            "With Last-Event-ID, this would say it a second time. Reconnect at the conversation's "
            "/events, or send each try under the same clientRequestId."
        )
    command.prepare(caller)
    try:
        with transaction.atomic():
            outcome = command.perform(caller)
            if record:
                record.turn, record.outcome = outcome.turn, outcome.status
                record.save(force_insert=True)
    except (APIException, IntegrityError) as error:
        # A duplicate request may have won the race, or the conversation may have been deleted.
        if first := _first(record):
            return first
        if isinstance(error, IntegrityError):
            raise ConversationNotFound from error
        raise
    if record and record.outcome != outcome.status:
        models.Command.objects.filter(pk=record.pk).update(outcome=outcome.status)
    return outcome


def _record_of(caller: Caller, command: Command, request_id: str) -> models.Command | None:
    if not request_id:
        return None
    where = [*caller.identity, str(command.given.get("conversationId")), command.type_name]
    said = {name: value for name, value in command.initial_data.items() if name not in _INCIDENTAL}
    return models.Command(
        key=digest("aevatar.chat-request.v1", [*where, request_id]),
        digest=digest("aevatar.chat-command.v1", said),
    )


def _first(record: models.Command | None) -> Outcome | None:
    if record is None:
        return None
    first = models.Command.objects.select_related("turn").filter(key=record.key).first()
    if first and first.digest != record.digest:
        raise Refusal(
            "IDEMPOTENCY_CONFLICT",
            "This request id was already used for a different request.",
            "Use a new id for a new request.",
            status=409,
        )
    return Outcome(first.turn, first.outcome) if first else None
