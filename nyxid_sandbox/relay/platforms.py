"""What each chat platform sends to NyxID, and what text it takes back."""

import json
import re
from datetime import UTC, datetime

from nyxid_sandbox.relay.records import Event
from nyxid_sandbox.wire import Json, sha256_hex

_DISCORD_APPLICATION = "1100000000000000001"
# Telegram's first Markdown dialect: a mark must be escaped or closed, and nothing nests.
_TELEGRAM_MARKDOWN = re.compile(
    r"(?:\\[_*`\[]|```.*?```|(?!```)`[^`]*`|_[^_]*_|\*[^*]*\*|\[[^\]]*\](?:\([^)]*\)?)?|[^_*`\[])*+",
    re.DOTALL,
)


class Platform:
    # The fields that registering a bot needs besides its token.
    secrets: tuple[str, ...] = ()
    # In a private chat's id, `{}` is the sender's.
    private_chat: str
    group_chat: str
    tenant = ""
    max_text: int | None = None
    names_senders = False
    takes_cards = False

    def webhook(self, event: Event) -> Json:
        raise NotImplementedError

    def message_id(self, number: int) -> str:
        return str(number)

    def thread_id(self, event: Event) -> str | None:
        return None

    def attachments(self, event: Event) -> list[Json]:
        return event.attachments

    def objection_to(self, text: str) -> str | None:
        too_long = self.max_text is not None and len(text) > self.max_text
        return "the message is too long" if too_long else None


class Telegram(Platform):
    private_chat, group_chat = "{}", "-1004071"
    max_text = 4096
    names_senders = True

    def webhook(self, event: Event) -> Json:
        private = {"type": "private", "first_name": event.name}
        chat = {"type": "supergroup", "title": "Group"} if event.group else private
        message: Json = {
            "message_id": event.number % 1_000_000,
            "from": {"id": _number(event.sender), "is_bot": False, "first_name": event.name},
            "chat": {"id": _number(event.chat)} | chat,
            "date": int(event.at),
        }
        if event.text is not None:
            message["caption" if event.attachments else "text"] = event.text
        for attachment in event.attachments:
            kind, file = attachment["content_type"], {"file_id": attachment["url"]}
            if kind == "image":
                message["photo"] = [file]
            else:
                message[kind if kind in ("audio", "video") else "document"] = file
        return {"update_id": event.number, "message": message}

    def objection_to(self, text: str) -> str | None:
        if not text.strip():
            return "the message is empty"
        if not _TELEGRAM_MARKDOWN.fullmatch(text):
            return "can't parse entities: a Markdown _, *, ` or [ is neither closed nor escaped"
        # The limit is on what is shown, in UTF-16 units.
        shown = re.sub(r"\\([_*`\[])", r"\1", text)
        return super().objection_to(" " * (len(shown.encode("utf-16-le", "replace")) // 2))


class Discord(Platform):
    secrets = ("public_key",)
    private_chat, group_chat = "1200{}", "1300000000000004071"
    tenant = "1400000000000000001"
    max_text = 2000
    names_senders = True

    def webhook(self, event: Event) -> Json:
        user = {"id": event.sender, "username": event.name}
        place: Json = {"id": str(event.number), "channel_id": event.chat}
        place |= {"guild_id": event.tenant} if event.group else {}
        channel_type = 0 if event.group else 1
        if command := _slash_command(event):
            return place | {
                "type": 2,
                "application_id": _DISCORD_APPLICATION,
                "token": _interaction_token(event),
                "channel": {"id": event.chat, "type": channel_type},
                "data": {"type": 1, "name": command},
                **({"member": {"user": user}} if event.group else {"user": user}),
            }
        message = place | {
            "type": 0,
            "channel_type": channel_type,
            "author": user,
            "content": event.text or "",
            "attachments": [{"url": each["url"]} for each in event.attachments],
            "timestamp": datetime.fromtimestamp(event.at, UTC).isoformat(),
        }
        return {"op": 0, "t": "MESSAGE_CREATE", "d": message}

    def thread_id(self, event: Event) -> str | None:
        thread = f"interaction:{_DISCORD_APPLICATION}:{_interaction_token(event)}"
        return thread if _slash_command(event) else None

    def attachments(self, event: Event) -> list[Json]:
        # NyxID does not extract attachments from Discord's messages.
        return []


class Lark(Platform):
    secrets = ("app_id", "app_secret", "verification_token")
    private_chat, group_chat = "oc_p2p_{}", "oc_group_4071"
    tenant = "2e1d0c9b8a7f6e5d"
    takes_cards = True

    def webhook(self, event: Event) -> Json:
        kind, content = "text", {"text": event.text}
        if event.attachments:
            kind = event.attachments[0]["content_type"]
            content = {"image_key" if kind == "image" else "file_key": f"key_{event.number}"}
        created = str(int(event.at * 1000))
        header = {
            "event_id": sha256_hex(str(event.number))[:32],
            "event_type": "im.message.receive_v1",
            "create_time": created,
            "token": "sandbox-verification-token",
            "app_id": "cli_sandbox",
            "tenant_key": event.tenant,
        }
        sender = {
            "sender_id": {"open_id": event.sender},
            "sender_type": "user",
            "tenant_key": event.tenant,
        }
        message = {
            "message_id": self.message_id(event.number),
            "create_time": created,
            "chat_id": event.chat,
            "chat_type": "group" if event.group else "p2p",
            "message_type": kind,
            "content": json.dumps(content, ensure_ascii=False),
        }
        return {"schema": "2.0", "header": header, "event": {"sender": sender, "message": message}}

    def message_id(self, number: int) -> str:
        return f"om_{number:x}"


class Slack(Platform):
    secrets = ("app_secret",)
    private_chat, group_chat = "D{}", "C4071"
    tenant = "T0SANDBOX"

    def webhook(self, event: Event) -> Json:
        message: Json = {
            "type": "message",
            "user": event.sender,
            "team": event.tenant,
            "channel": event.chat,
            "channel_type": "channel" if event.group else "im",
            "text": event.text or "",
            "ts": self.message_id(event.number),
        }
        if event.attachments:
            files = [{"url_private": each["url"]} for each in event.attachments]
            message |= {"subtype": "file_share", "files": files}
        return {
            "type": "event_callback",
            "team_id": event.tenant,
            "api_app_id": "A0SANDBOX",
            "event_id": f"Ev{event.number:X}",
            "event_time": int(event.at),
            "event": message,
        }

    def message_id(self, number: int) -> str:
        return f"1790{number // 10**6}.{number % 10**6:06}"


PLATFORMS = {
    "telegram": Telegram(),
    "discord": Discord(),
    "lark": Lark(),
    "feishu": Lark(),
    "slack": Slack(),
}


def _number(id: str) -> int | str:
    return int(id) if re.fullmatch(r"-?[0-9]{1,18}", id) else id


def _slash_command(event: Event) -> str | None:
    return match[1] if (match := re.fullmatch(r"/([a-z0-9_-]+)", event.text or "")) else None


def _interaction_token(event: Event) -> str:
    return sha256_hex(f"interaction {event.number}")
