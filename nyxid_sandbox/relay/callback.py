"""The signed request with which NyxID hands a message to an agent."""

import hashlib
import hmac
import json
from dataclasses import dataclass

import aiohttp

from nyxid_sandbox.accounts import ApiKey
from nyxid_sandbox.relay.platforms import PLATFORMS
from nyxid_sandbox.relay.records import Inbound
from nyxid_sandbox.tokens import FIRST_PARTY_SCOPE, service_claims
from nyxid_sandbox.wire import Json, new_id
from nyxid_sandbox.world import World

CALLBACK_AUDIENCE = "channel-relay/callback"
REPLY_AUDIENCE = "channel-relay/reply"
CALLBACK_TOKEN_SECONDS = 300
USER_TOKEN_SECONDS = 300
REPLY_TOKEN_SECONDS = 1800
ANSWER_SECONDS = 30


@dataclass(frozen=True)
class Callback:
    headers: dict[str, str]
    body: bytes


def compose(world: World, inbound: Inbound, key: ApiKey, overrides: Json) -> Callback:
    """Build the signed callback for an inbound message.

    `overrides` may hold `body`, `claims` and `reply_claims`. A field of None is left out.
    """
    document = _document(inbound, key) | {
        "correlation_id": new_id(),
        "reply_token": _reply_token(world, inbound, key, overrides.get("reply_claims", {})),
    }
    signed = sign(world, key, document, overrides)
    return Callback(signed.headers | {"X-NyxID-User-Token": _owner_token(world, key)}, signed.body)


def sign(world: World, key: ApiKey, document: Json, overrides: Json | None = None) -> Callback:
    overrides = overrides or {}
    sent = _without_none(document | overrides.get("body", {}))
    text = json.dumps(sent, ensure_ascii=False, separators=(",", ":"))
    body = text.encode(errors="backslashreplace")
    claims = {
        "aud": CALLBACK_AUDIENCE,
        "token_type": "relay_callback",
        "jti": document["correlation_id"],
        "api_key_id": key.id,
        "message_id": document["message_id"],
        "platform": document["platform"],
        "body_sha256": hashlib.sha256(body).hexdigest(),
    }
    token = world.signer.issue(None, CALLBACK_TOKEN_SECONDS, claims | overrides.get("claims", {}))
    signature = hmac.new(world.key_traces[key.id].sha256.encode(), body, hashlib.sha256)
    headers = {
        "Content-Type": "application/json",
        "X-NyxID-Callback-Token": token,
        "X-NyxID-Signature": signature.hexdigest(),
        "X-NyxID-Message-Id": document["message_id"],
        "X-NyxID-Platform": document["platform"],
        "X-NyxID-Timestamp": document["timestamp"],
    }
    return Callback(headers, body)


async def send(url: str, callback: Callback) -> int | None:
    """POST a callback once, and return the response's status, or None if there was none."""
    try:
        async with aiohttp.request(
            "POST",
            url,
            headers=callback.headers,
            data=callback.body,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=ANSWER_SECONDS),
        ) as response:
            return response.status
    except (aiohttp.ClientError, TimeoutError, ValueError):
        return None


def _document(inbound: Inbound, key: ApiKey) -> Json:
    event, route, platform = inbound.event, inbound.route, PLATFORMS[inbound.bot.platform]
    attachments = platform.attachments(event)
    kind = attachments[0]["content_type"] if attachments else "text"
    content = {"type": kind, "text": event.text, "attachments": attachments or None}
    if event.text is None and not attachments:
        content["type"] = "unknown"
    name = event.name if platform.names_senders else None
    return {
        "message_id": inbound.id,
        "platform": inbound.bot.platform,
        "agent": {"api_key_id": key.id, "name": key.name},
        # Only `platform_id` is the chat's. The rest describes the route.
        "conversation": {"id": route.id, "platform_id": event.chat, "type": route.chat_type},
        "sender": _without_none({"platform_id": event.sender, "display_name": name}),
        "content": _without_none(content),
        "thread_id": platform.thread_id(event),
        "timestamp": inbound.created_at,
        "raw_platform_data": platform.webhook(event),
    }


def _reply_token(world: World, inbound: Inbound, key: ApiKey, overrides: Json) -> str:
    claims = {
        "aud": REPLY_AUDIENCE,
        "token_type": "relay_reply",
        "api_key_id": key.id,
        "conversation_id": inbound.route.id,
        "inbound_message_id": inbound.id,
        "platform": inbound.bot.platform,
    }
    return world.signer.issue(None, REPLY_TOKEN_SECONDS, claims | overrides)


def _owner_token(world: World, key: ApiKey) -> str:
    claims = service_claims(key.service_ids) | {
        "scope": FIRST_PARTY_SCOPE,
        "relay": True,
        "relay_api_key_id": key.id,
        "allow_all_nodes": key.node_ids is None,
        "allowed_node_ids": sorted(key.node_ids or ()),
    }
    return world.signer.issue(key.owner_id, USER_TOKEN_SECONDS, claims)


def _without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
