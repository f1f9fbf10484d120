"""What a call keeps in the vault, and for how long."""

import json
from typing import Any
from urllib.parse import parse_qsl, unquote
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from approvals.frozen import FrozenRequest
from connected_services import kept_credentials, vault
from connected_services.models.call import UNRESOLVED, Call
from connected_services.nyxid.credentials import Credential
from connected_services.proto.contracts_pb2 import Admission
from connected_services.text import compact_json


def keep_admission(call: Call, admission: Admission) -> None:
    vault.put(_name(call.pk, "admission"), admission.SerializeToString(), None)


def admission_of(call_id: UUID) -> Admission | None:
    stored = vault.get(_name(call_id, "admission"))
    return None if stored is None else Admission.FromString(stored)


def frozen_request(call_id: UUID) -> FrozenRequest | None:
    admission = admission_of(call_id)
    return None if admission is None else readable_request(admission)


def readable_request(admission: Admission) -> FrozenRequest:
    request = admission.request
    return FrozenRequest(
        method=request.method,
        path=unquote(request.path),
        query=parse_qsl(request.query, keep_blank_values=True),
        headers=dict(sorted(request.headers.items())),
        body=json.loads(request.body) if request.HasField("body") else None,
    )


def keep_credential(call: Call, credential: Credential) -> None:
    kept_credentials.keep(_name(call.pk, "credential"), credential)


def credential_of(call: Call) -> Credential | None:
    return kept_credentials.usable(_name(call.pk, "credential"))


def keep_result(call: Call, result: dict[str, Any]) -> None:
    expires_at = timezone.now() + settings.RESULT_RETENTION
    vault.put(_name(call.pk, "result"), compact_json(result), expires_at)


def result_of(call: Call) -> dict[str, Any] | None:
    stored = vault.get(_name(call.pk, "result"))
    return None if stored is None else json.loads(stored)


def tidy(call: Call) -> None:
    """Drop the credential once nothing will use it, and the payload some time after the end."""
    if call.has_ended or call.awaits_resume:
        vault.drop(_name(call.pk, "credential"))
    is_resolved = call.status not in UNRESOLVED
    expires_at = timezone.now() + settings.PAYLOAD_RETENTION if is_resolved else None
    vault.keep_until(_name(call.pk, "admission"), expires_at)


def _name(call_id: UUID, part: str) -> str:
    return f"call:{call_id}:{part}"
