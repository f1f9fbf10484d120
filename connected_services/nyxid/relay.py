"""NyxID's Channel Bot Relay: the messages that it posts to us, and our replies."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import httpx

from connected_services import limits
from connected_services.nyxid import platform_events, transport
from connected_services.nyxid.credentials import Credential
from connected_services.nyxid.errors import envelope
from connected_services.nyxid.platform_events import Event
from foundation.refusals import Refusal, Unauthorized, invalid_arguments
from foundation.text import compact_json, is_identifier, one_line, parse_json

CALLBACK_AUDIENCE = "channel-relay/callback"
CALLBACK_TOKEN_HEADER = "X-NyxID-Callback-Token"
_TOKEN_EXPIRED, _RATE_LIMITED = 2001, 1005


@dataclass(frozen=True)
class Callback:
    message_id: str
    key_id: str
    platform: str
    chat_id: str
    sender_id: str
    sender_name: str
    text: str = field(repr=False)
    has_attachments: bool
    reply_token: str = field(repr=False)
    # In seconds since the epoch: when the platform had the message, or else when NyxID did.
    sent_at: float
    event: Event


class Sending(Enum):
    SENT = auto()
    # It provably did not reach the platform, and another try may.
    NOT_YET = auto()
    REFUSED = auto()
    UNCLEAR = auto()


def not_from_nyxid(reason: str) -> Refusal:
    next_action = "Only NyxID's Channel Bot Relay posts here."
    return Unauthorized("CHANNEL_CALLBACK_REJECTED", reason, next_action)


def read_callback(claims: Mapping[str, Any], body: bytes) -> Callback:
    """Check a callback's body against its token's verified claims, and parse it."""
    if claims.get("token_type") != "relay_callback":
        raise not_from_nyxid("This is not a callback token.")
    if claims.get("body_sha256") != hashlib.sha256(body).hexdigest():
        raise not_from_nyxid("The token was signed for another body.")
    try:
        document = parse_json(body)
    except ValueError as error:
        raise invalid_arguments("The body is not JSON.") from error
    stated = {
        "message_id": _id(document, "message_id"),
        "api_key_id": _id(document, "agent", "api_key_id"),
        "platform": _id(document, "platform"),
        "jti": _id(document, "correlation_id"),
    }
    if any(claims.get(name) != value for name, value in stated.items()):
        raise not_from_nyxid("The token and the body name different messages.")

    event = platform_events.read(stated["platform"], document.get("raw_platform_data"))
    text, token = _text(document, "content", "text"), _text(document, "reply_token")
    attachments = platform_events.at(document, "content", "attachments")
    times = (event.sent_at, platform_events.seconds(claims.get("iat")))
    return Callback(
        message_id=stated["message_id"],
        key_id=stated["api_key_id"],
        platform=stated["platform"],
        # The conversation's `id` and `type` describe NyxID's route, which many chats share.
        chat_id=_id(document, "conversation", "platform_id"),
        sender_id=_id(document, "sender", "platform_id"),
        sender_name=one_line(_text(document, "sender", "display_name"), limits.LABEL_CHARS),
        text=text.strip(),
        has_attachments=bool(attachments) or event.has_attachments,
        reply_token=token if token.isascii() and token.isprintable() else "",
        sent_at=next(filter(None, times), 0),
        event=event,
    )


def send_reply(bearer: Credential, message_id: str, text: str) -> Sending:
    """Send a reply, once. NyxID takes no idempotency key here, so a retry could duplicate it."""
    try:
        answer = transport.send(
            "POST",
            "/api/v1/channel-relay/reply",
            headers={"content-type": "application/json", **bearer.headers},
            content=compact_json({"message_id": message_id, "reply": {"text": text}}),
            max_bytes=limits.IDENTITY_BYTES,
            timeout=limits.NYXID_TIMEOUT,
        )
    except transport.NotSent:
        return Sending.NOT_YET
    except transport.NoAnswer:
        return Sending.UNCLEAR
    if answer.is_success:
        return Sending.SENT
    code = error.code if (error := envelope(answer)) else None
    if code == _RATE_LIMITED or (code == _TOKEN_EXPIRED and not bearer.is_key):
        return Sending.NOT_YET
    # A platform's failure is a 502, whether it refused the text or only answered late.
    return Sending.REFUSED if httpx.codes.is_client_error(answer.status) else Sending.UNCLEAR


def _text(document: Any, *path: str) -> str:
    value = platform_events.at(document, *path)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _id(document: Any, *path: str) -> str:
    if not is_identifier(value := platform_events.at(document, *path)):
        raise invalid_arguments(f"The callback has no usable `{'.'.join(path)}`.")
    return str(value)
