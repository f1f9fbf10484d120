"""What a call keeps in the vault, and for how long."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl, unquote
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from approvals.frozen import ExplainedRequest, FrozenRequest
from connected_services import limits, request_bodies, vault
from connected_services.files import storage
from connected_services.kept_credentials import KeptCredential
from connected_services.models.call import UNRESOLVED, Call
from connected_services.proto.contracts_pb2 import Admission
from foundation.text import compact_json, parse_json

HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Message:
    """A call's error message. It is untrusted if the words are the service's own."""

    text: str
    is_untrusted: bool = False


def keep_admission(call: Call, admission: Admission) -> None:
    vault.put(_name(call.pk, "admission"), admission.SerializeToString(), None)
    # Its files outlast their holder's retention, for as long as the call can wait to be sent.
    for content in stored_contents(admission):
        storage.keep_until(content, timezone.now() + _longest_wait())


def stored_contents(admission: Admission) -> list[storage.Content]:
    files = request_bodies.files_in(admission.request)
    return [storage.content_of(file) for file in files if file.HasField("stored")]


def admission_of(call_id: UUID) -> Admission | None:
    stored = vault.get(_name(call_id, "admission"))
    return None if stored is None else Admission.FromString(stored)


def frozen_request(call_id: UUID) -> FrozenRequest | None:
    admission = admission_of(call_id)
    if admission is None:
        return None
    request = readable_request(admission)
    if not admission.selector.HasField("management"):
        return request
    if field := admission.selector.management.secret_field:
        request.body[field] = HIDDEN
    explanation = parse_json(vault.get(_name(call_id, "explanation")) or b"[]")
    return ExplainedRequest(**vars(request), explanation=explanation)


def readable_request(admission: Admission) -> FrozenRequest:
    request = admission.request
    return FrozenRequest(
        method=request.method,
        path=unquote(request.path),
        query=parse_qsl(request.query, keep_blank_values=True),
        headers=dict(sorted(request.headers.items())),
        body=request_bodies.value_of(request),
    )


def keep_explanation(call: Call, sentences: list[str]) -> None:
    vault.put(_name(call.pk, "explanation"), compact_json(sentences), None)


def keep_secret(call: Call, secret: str) -> None:
    """Store a service's credential until a worker sends it to NyxID. Nothing else reads it."""
    vault.put(_name(call.pk, "secret"), secret.encode(), timezone.now() + _longest_wait())


def secret_of(call: Call, admission: Admission) -> str | None:
    """Return the call's secret: "" if it has none, or None if it is no longer stored."""
    if not admission.selector.management.secret_field:
        return ""
    stored = vault.get(_name(call.pk, "secret"))
    return None if stored is None else stored.decode()


def credential(call: Call) -> KeptCredential:
    return KeptCredential(_name(call.pk, "credential"), call.owner, call.caller)


def keep_result(call: Call, result: dict[str, Any]) -> None:
    expires_at = timezone.now() + settings.RESULT_RETENTION
    vault.put(_name(call.pk, "result"), compact_json(result), expires_at)


def result_of(call: Call) -> dict[str, Any] | None:
    stored = vault.get(_name(call.pk, "result"))
    return None if stored is None else parse_json(stored)


def keep_message(call: Call, quote: str) -> None:
    """Store a service's error message in the vault, or delete it if `quote` is empty."""
    # It often repeats a value from the request, so it gets the same retention.
    if quote:
        vault.put(_name(call.pk, "message"), quote.encode(), _end_of_retention(call))
    else:
        vault.drop(_name(call.pk, "message"))


def message_of(call: Call) -> Message:
    if not call.error_message_untrusted:
        return Message(call.error_message)
    # A lost vault key must not hide what became of a write.
    for quote in vault.get_all([_name(call.pk, "message")], skip_locked=True).values():
        return Message(quote.decode(), is_untrusted=True)
    speaker = "NyxID" if call.changes_nyxid else "The service"
    return Message(f"{speaker} answered {call.http_status}. Its message is no longer available.")


def apply_retention(call: Call) -> None:
    """Delete the call's credential and secret once unneeded, and set when its payloads expire."""
    if call.has_ended or call.awaits_resume:
        credential(call).drop()
    expires_at = _end_of_retention(call)
    vault.keep_until(_name(call.pk, "admission"), expires_at)
    if call.changes_nyxid:
        vault.keep_until(_name(call.pk, "explanation"), expires_at)
        if call.has_ended:
            vault.drop(_name(call.pk, "secret"))


def _end_of_retention(call: Call) -> datetime | None:
    return None if call.status in UNRESOLVED else timezone.now() + settings.PAYLOAD_RETENTION


def _longest_wait() -> timedelta:
    lifetime: timedelta = settings.APPROVAL_LIFETIME
    return lifetime + limits.PARKED_LIFETIME + limits.QUEUE_LIFETIME


def _name(call_id: UUID, part: str) -> str:
    return f"call:{call_id}:{part}"
