"""The idempotency keys of a conversation's calls, which trace a call back to its step."""

import re
from uuid import UUID, uuid4

from connected_services.models import Call

_KEY = re.compile(r"aevatar-chat:([0-9a-f]{32}):[0-9a-f]{32}")


def new_key(conversation_id: UUID) -> str:
    return f"{prefix(conversation_id)}{uuid4().hex}"


def prefix(conversation_id: UUID) -> str:
    return f"aevatar-chat:{conversation_id.hex}:"


def conversation_id_of(call: Call) -> UUID | None:
    match = _KEY.fullmatch(call.idempotency_key)
    return UUID(match[1]) if match else None
