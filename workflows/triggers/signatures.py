"""The three ways in which a sender signs a webhook. Each is an HMAC-SHA256 over the raw bytes."""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

from django.utils import timezone

from foundation.limits import IDENTIFIER_CHARS
from foundation.refusals import Refusal, Unauthorized
from foundation.text import is_identifier, parse_json
from workflows import limits
from workflows.models.triggers import Signature

Headers = Mapping[str, str]

UNREADABLE = "WEBHOOK_UNREADABLE"
_SECRET_PREFIX = "whsec_"
_FORM_PREFIX = b"payload="
_TIMESTAMP = re.compile(r"[0-9]{1,18}")


@dataclass(frozen=True)
class Message:
    """What a delivery with a good signature says."""

    body: str
    id: str
    event: str
    # Set if the signature does not cover the id, so that the body identifies the message too.
    body_digest: str = ""


def new_secret() -> str:
    """Return a secret in the form of Standard Webhooks. The others take any text."""
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(33)).decode()


def require_usable(signature: str, secret: str) -> None:
    """Refuse a secret that is too weak or malformed. The refusal never quotes it."""
    if not (is_identifier(secret) and len(secret) <= limits.WEBHOOK_SECRET_CHARS):
        raise _bad_secret(f"is not one line of at most {limits.WEBHOOK_SECRET_CHARS} characters")
    try:
        key = _key(signature, secret)
    except ValueError:
        raise _bad_secret("is not base64 after whsec_, as Standard Webhooks needs") from None
    if len(key) < limits.WEBHOOK_SECRET_MIN_BYTES:
        raise _bad_secret(f"is shorter than {limits.WEBHOOK_SECRET_MIN_BYTES} bytes")


def verify(signature: str, secret: str, headers: Headers, body: bytes) -> Message:
    """Return the message, or raise Unauthorized unless it is signed with the secret, and fresh."""
    return _SCHEMES[signature](_key(signature, secret), headers, body)


def _github(key: bytes, headers: Headers, body: bytes) -> Message:
    offered = [_header(headers, "X-Hub-Signature-256")]
    # Content-Type is not signed, so the body itself says whether it is a form.
    is_form = body.startswith(_FORM_PREFIX)
    payload = body
    if is_form:
        payload = unquote_to_bytes(body.removeprefix(_FORM_PREFIX).replace(b"+", b" "))
    # Of a form, GitHub signs the bytes that it sends, and Gitea the payload inside them.
    signed = (body, payload) if is_form else (body,)
    _require_match([f"sha256={_mac(key, each).hex()}" for each in signed], offered)
    # Of the payload, since a form can be spelt in many ways under Gitea's one signature.
    digest = f"sha256:{hashlib.sha256(payload).hexdigest()}"
    message_id, event = headers.get("X-GitHub-Delivery") or digest, headers.get("X-GitHub-Event")
    return Message(_text(payload), _id(message_id), _event(event), digest)


def _standard(key: bytes, headers: Headers, body: bytes) -> Message:
    message_id, sent_at = _header(headers, "webhook-id"), _header(headers, "webhook-timestamp")
    mac = _mac(key, b".".join([_raw(message_id), _raw(sent_at), body]))
    offered = _header(headers, "webhook-signature").split()
    _require_match([f"v1,{base64.b64encode(mac).decode()}"], offered)
    _require_fresh(sent_at)
    text = _text(body)
    return Message(text, _id(message_id), _event(_fields(text).get("type")))


def _stripe(key: bytes, headers: Headers, body: bytes) -> Message:
    items = [each.strip() for each in _header(headers, "Stripe-Signature").split(",")]
    sent_at = next((each.removeprefix("t=") for each in items if each.startswith("t=")), "")
    mac = _mac(key, b".".join([_raw(sent_at), body]))
    _require_match([f"v1={mac.hex()}"], items)
    _require_fresh(sent_at)
    text = _text(body)
    # Stripe signs each attempt afresh, and may change the body. The event's id stays.
    fields = _fields(text)
    return Message(text, _id(fields.get("id")), _event(fields.get("type")))


_SCHEMES: dict[str, Callable[[bytes, Headers, bytes], Message]] = {
    Signature.GITHUB: _github,
    Signature.STANDARD: _standard,
    Signature.STRIPE: _stripe,
}


def _key(signature: str, secret: str) -> bytes:
    if signature != Signature.STANDARD:
        return secret.encode()
    encoded = secret.removeprefix(_SECRET_PREFIX).rstrip("=")
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _mac(key: bytes, content: bytes) -> bytes:
    return hmac.digest(key, content, "sha256")


def _raw(header: str) -> bytes:
    """Return a header's bytes, which WSGI has read as Latin-1."""
    return header.encode("latin-1", "replace")


def _header(headers: Headers, name: str) -> str:
    if value := headers.get(name):
        return value
    raise _unsigned(f"The {name} header is missing.")


def _require_match(expected: Iterable[str], offered: list[str]) -> None:
    """Any one signature will do: a sender that is changing its secret signs with both."""
    if not any(hmac.compare_digest(_raw(one), _raw(each)) for one in expected for each in offered):
        raise _unsigned("The signature does not match the body and the trigger's secret.")


def _require_fresh(sent_at: str) -> None:
    seconds = limits.SIGNATURE_TOLERANCE.total_seconds()
    if (
        not _TIMESTAMP.fullmatch(sent_at)
        or abs(timezone.now().timestamp() - int(sent_at)) > seconds
    ):
        raise Unauthorized(
            "WEBHOOK_TIMESTAMP_STALE",
            f"The signed timestamp is not a Unix time within {seconds:.0f} seconds of now.",
            "Sign it again with the present time, and check both clocks.",
        )


def _text(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError:
        raise _unreadable("The body is not UTF-8 text.") from None


def _fields(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := parse_json(text), dict):
            return value
    return {}


def _id(value: object) -> str:
    if not is_identifier(value):
        raise _unreadable(f"Its id is not one line of 1 to {IDENTIFIER_CHARS} characters.")
    return str(value)


def _event(value: object) -> str:
    """Return the event's name. Anything that is no name counts as none."""
    return str(value) if is_identifier(value) else ""


def _unsigned(message: str) -> Unauthorized:
    next_action = "Check that the sender has the trigger's secret, and signs in its way."
    return Unauthorized("WEBHOOK_SIGNATURE_INVALID", message, next_action)


def _unreadable(message: str) -> Refusal:
    return Refusal(UNREADABLE, message, "Correct the delivery, and send it again.")


def _bad_secret(problem: str) -> Refusal:
    next_action = "Give another, or leave it out to have one made."
    return Refusal("TRIGGER_INVALID", f"The secret {problem}.", next_action)
