"""Formats replies for a platform: in its own marks, within its length limit, and no mentions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from conversations import limits
from conversations.channels import spans, wording
from conversations.channels.spans import Span, Style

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
# At a span's end, either would act on the next span.
_TELEGRAM_MENTION_OR_ESCAPE = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9_]|\Z)|\\\Z")
_TELEGRAM_MARKDOWN = re.compile(r"[_*`\[]")
_DISCORD_MARKDOWN = re.compile(r"[\\_*`~|]")
_CODE = {Style.CODE: "`", Style.BLOCK: "```"}
# Lark and Feishu show a text message as it is.
_MARKS = {
    "telegram": _CODE | {Style.BOLD: "*", Style.ITALIC: "_"},
    "slack": _CODE | {Style.BOLD: "*", Style.ITALIC: "_", Style.STRUCK: "~"},
    "discord": _CODE | {Style.BOLD: "**", Style.ITALIC: "*", Style.STRUCK: "~~"},
}


def compose(
    platform: str, text: str, own_lines: Sequence[str] = (), answers: Sequence[str] = ()
) -> str:
    """Join the model's answers, which are Markdown, then the gateway's text and its own lines.

    What comes earlier is cut to leave room for what comes later.
    """
    room = limits.DISCORD_REPLY_UNITS if platform == "discord" else limits.REPLY_UNITS
    # However the lines are written, they leave the text a share.
    each = room // (len(own_lines) + 1)
    footer = "\n".join(
        f"{MARK} {_fitted(platform, spans.of_literal(line), each - 4)}" for line in own_lines
    )
    parts = [*map(spans.of_markdown, answers), spans.of_literal(text)]
    *earlier, last = [part for part in parts if any(span.text for span in part)] or [[]]
    room -= _units(footer) + 2
    ending = _fitted(platform, last, room - (_units(wording.CUT) + 2 if earlier else 0))
    before = [span for part in earlier for span in (*part, spans.GAP)][:-1]
    opening = _fitted(platform, before, room - _units(ending) - 2) if earlier else ""
    return "\n\n".join(filter(None, [opening, ending, footer])) or "…"


def _fitted(platform: str, text: list[Span], room: int) -> str:
    # The text is cut before it is written, so that no escape or pair of marks is cut in two.
    text = [Span(style, _UNWANTED.sub("", piece)) for style, piece in text]
    text = list(_start_of(text, room + 1))
    if _units(whole := _written(platform, text)) <= room:
        return whole

    def cut_at(length: int) -> str:
        return _written(platform, [*_start_of(text, length), Span(Style.PLAIN, wording.CUT)])

    return cut_at(bisect_right(range(1, room), room, key=lambda n: _units(cut_at(n))))


def _start_of(text: list[Span], length: int) -> Iterator[Span]:
    for style, piece in text:
        if piece and length > 0:
            yield Span(style, piece[:length])
            length -= len(piece)


def _written(platform: str, text: list[Span]) -> str:
    runs = groupby(text, key=lambda span: span.style)
    marked = (_marked(platform, style, "".join(span.text for span in run)) for style, run in runs)
    whole = _ACTIVE.sub(rf"\g<0>{_ZERO_WIDTH}", "".join(marked).strip())
    return escape(whole, quote=False) if platform == "slack" else whole


def _marked(platform: str, style: Style, text: str) -> str:
    mark = _MARKS.get(platform, {}).get(style, "")
    if style == Style.STRUCK and not mark:
        # Without a mark it would read as if it stood.
        text = f"~{text}~"
    if not (mark and text.strip()) or mark in text:
        return _escaped(platform, style, text)
    if style == Style.BLOCK:
        return f"{mark}\n{text}\n{mark}"
    if style == Style.CODE:
        return f"{mark}{text}{mark}"
    # Telegram takes no escape between marks, and no platform takes a mark beside a space.
    inner = _defused(text) if platform == "telegram" else _escaped(platform, style, text)
    return re.sub(r"\S(?:.*\S)?", lambda found: f"{mark}{found[0]}{mark}", inner)


def _escaped(platform: str, style: Style, text: str) -> str:
    if platform == "telegram":
        # NyxID sends it as Markdown, and Telegram refuses a mark that is not closed.
        return _TELEGRAM_MARKDOWN.sub(r"\\\g<0>", _defused(text))
    if platform == "discord" and style != Style.ADDRESS:
        return _DISCORD_MARKDOWN.sub(r"\\\g<0>", text)
    return text


def _defused(text: str) -> str:
    return _TELEGRAM_MENTION_OR_ESCAPE.sub(rf"\g<0>{_ZERO_WIDTH}", text)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
