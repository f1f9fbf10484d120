"""Doing a command once, however often a client sends it under the same request id."""

from contextlib import nullcontext

from django.db import IntegrityError, transaction
from rest_framework.exceptions import APIException

from connected_services.callers.caller import Caller
from connected_services.digests import digest
from connected_services.refusals import Refusal
from conversations import models
from conversations.api.commands import Command
from conversations.turns.actions import Outcome

# They may differ between two tries of one request.
_INCIDENTAL = ("clientRequestId", "expectedStateVersion")


def request_id_of(command: Command, in_header: str) -> str:
    given = command.given
    return str(given.get(command.id_field_name) or given.get("clientRequestId") or in_header)


def perform_once(caller: Caller, command: Command, request_id: str) -> Outcome:
    if command.is_atomic:
        # Getting it may ask NyxID, which must not happen inside the transaction.
        _ = caller.credential
    together = transaction.atomic() if command.is_atomic else nullcontext()
    if not request_id:
        with together:
            return command.perform(caller)

    where = [*caller.identity, str(command.given.get("conversationId")), command.type_name]
    said = {name: value for name, value in command.initial_data.items() if name not in _INCIDENTAL}
    record = models.Command(
        key=digest("aevatar.chat-request.v1", [*where, request_id]),
        digest=digest("aevatar.chat-command.v1", said),
    )
    if first := _first(record):
        return first
    try:
        with together:
            outcome = command.perform(caller)
            record.turn, record.outcome = outcome.turn, outcome.status
            record.save(force_insert=True)
    except (APIException, IntegrityError):
        # Its twin may have won a race with it.
        if first := _first(record):
            return first
        raise
    return outcome


def _first(record: models.Command) -> Outcome | None:
    first = models.Command.objects.select_related("turn").filter(key=record.key).first()
    if first and first.digest != record.digest:
        raise Refusal(
            "IDEMPOTENCY_CONFLICT",
            "This request id was already used for a different request.",
            "Use a new id for a new request.",
            status=409,
        )
    return Outcome(first.turn, first.outcome) if first else None
