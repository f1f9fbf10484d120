"""Formats replies for a platform: plain text, within its length limit, and with no mentions."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from html import escape

from conversations import limits
from conversations.channels import wording

# Begins the gateway's own lines, so it is taken out of all other text.
MARK = "⚙"
_ZERO_WIDTH = "\u200b"
_UNWANTED = re.compile(
    rf"[{MARK}\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]"
)
# Mentions of everyone, of a user or of a role, links that hide where they lead, and the shortcode
# that is shown as the mark.
_ACTIVE = re.compile(
    r"@(?=everyone|here|channel|_?all\b)|<(?=[@!]|\s*at\b)|\](?=\()|:(?=gear:)", re.I
)
_TELEGRAM_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9_])")
_TELEGRAM_MARKDOWN = re.compile(r"[_*`\[]")


def compose(platform: str, text: str, own_lines: Sequence[str] = ()) -> str:
    """Join the text and the gateway's own lines, cutting the text to leave room for them."""
    room = limits.DISCORD_REPLY_UNITS if platform == "discord" else limits.REPLY_UNITS
    # However the lines are written, they leave the text a share.
    each = room // (len(own_lines) + 1)
    footer = "\n".join(f"{MARK} {_fitted(platform, line, each - 4)}" for line in own_lines)
    body = _fitted(platform, text, room - _units(footer) - 2)
    return "\n\n".join(filter(None, [body, footer])) or "…"


def _fitted(platform: str, text: str, room: int) -> str:
    # The text is cut before it is escaped, so that no escape is cut in two.
    text = _UNWANTED.sub("", text).strip()[: room + 1]
    if _units(whole := _escaped(platform, text)) <= room:
        return whole

    def cut_at(length: int) -> str:
        return _escaped(platform, text[:length] + wording.CUT)

    return cut_at(bisect_right(range(1, len(text)), room, key=lambda n: _units(cut_at(n))))


def _escaped(platform: str, text: str) -> str:
    text = _ACTIVE.sub(rf"\g<0>{_ZERO_WIDTH}", text)
    if platform == "telegram":
        # NyxID sends it as Markdown, and Telegram refuses a mark that is not closed.
        return _TELEGRAM_MARKDOWN.sub(r"\\\g<0>", _TELEGRAM_MENTION.sub(f"@{_ZERO_WIDTH}", text))
    return escape(text, quote=False) if platform == "slack" else text


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
