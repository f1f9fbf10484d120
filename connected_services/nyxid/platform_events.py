"""Parses a chat platform's original event, which NyxID passes on as `raw_platform_data`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foundation.numbers import is_number
from foundation.text import is_identifier

_DISCORD_DIRECT_MESSAGE = 1
_LATEST_TIME = 10**14


@dataclass(frozen=True)
class Event:
    """A message's metadata. A missing field keeps its default: an unknown chat is not private."""

    # The same on each delivery, unlike NyxID's message id.
    id: str = ""
    is_private: bool = False
    # The workspace within which the sender's id means one person, where there is such a thing.
    tenant: str = ""
    sent_at: float = 0
    has_attachments: bool = False
    # A bot's message or an edit. Answering one could loop, or do a thing twice.
    is_noise: bool = False


def read(platform: str, raw: Any) -> Event:
    return _READERS[platform](raw) if platform in _READERS else Event()


def at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def seconds(value: Any) -> float:
    if isinstance(value, str) and value.isdecimal() and len(value) < len(str(_LATEST_TIME)):
        return int(value)
    return value if is_number(value) and 0 < value < _LATEST_TIME else 0


def _id(value: Any) -> str:
    return str(value) if type(value) in (int, str) and is_identifier(str(value)) else ""


def _telegram(raw: Any) -> Event:
    message = at(raw, "message")
    return Event(
        id=_id(at(raw, "update_id")),
        is_private=at(message, "chat", "type") == "private",
        sent_at=seconds(at(message, "date")),
        is_noise=bool(at(message, "from", "is_bot") or at(raw, "edited_message")),
    )


def _discord(raw: Any) -> Event:
    # A message is nested under `d`, and a slash command is not. User ids are global, so there is no
    # tenant.
    message = at(raw, "d") or raw
    kind = at(message, "channel_type") or at(message, "channel", "type")
    return Event(
        id=_id(at(message, "id")),
        is_private=_id(kind) == str(_DISCORD_DIRECT_MESSAGE) and not at(message, "guild_id"),
        has_attachments=bool(at(message, "attachments")),
        is_noise=bool(at(message, "author", "bot")) or at(raw, "t") == "MESSAGE_UPDATE",
    )


def _lark(raw: Any) -> Event:
    message, sender = at(raw, "event", "message"), at(raw, "event", "sender")
    return Event(
        id=_id(at(raw, "header", "event_id")),
        is_private=at(message, "chat_type") == "p2p",
        tenant=_id(at(raw, "header", "tenant_key")),
        sent_at=seconds(at(message, "create_time")) / 1000,
        is_noise=at(sender, "sender_type") not in (None, "user"),
    )


def _slack(raw: Any) -> Event:
    message = at(raw, "event")
    return Event(
        id=_id(at(raw, "event_id")),
        is_private=at(message, "channel_type") == "im",
        tenant=_id(at(raw, "team_id")),
        sent_at=seconds(at(raw, "event_time")),
        is_noise=bool(at(message, "bot_id")) or at(message, "subtype") == "message_changed",
    )


_READERS: dict[str, Callable[[Any], Event]] = {
    "telegram": _telegram,
    "discord": _discord,
    "lark": _lark,
    "feishu": _lark,
    "slack": _slack,
}
