"""Rendering untrusted text and JSON as HTML, with invisible characters made visible."""

import json
import re
from typing import Any

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from foundation.limits import KIB
from foundation.text import json_text

# Past these a body is shown as JSON, still whole: an outline would be too narrow or too long.
OUTLINE_DEPTH = 4
OUTLINE_CHARS = 64 * KIB

_BEYOND_ASCII = re.compile(r"[^\n -~]")
# Unicode calls these printable, yet they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    r"\U000e0100-\U000e01ef]"
)


def has_invisible(text: str) -> bool:
    return any(map(_is_invisible, set(text) - {"\n"}))


def visible(text: object) -> SafeString:
    """Escape text, and show each invisible or direction-changing character as its code point."""
    return mark_safe(f"<bdi>{revealed(str(text))}</bdi>")


def revealed(text: str, but: str = "") -> SafeString:
    """Like `visible`, for part of a longer text. The characters in `but` stay as they are."""

    def reveal(match: re.Match[str]) -> str:
        character = match[0]
        is_hidden = character not in but and _is_invisible(character)
        return f"<mark>U+{ord(character):04X}</mark>" if is_hidden else character

    return mark_safe(_BEYOND_ASCII.sub(reveal, escape(text)))


def exact_json(value: Any) -> str:
    """Return JSON text with every invisible character escaped."""
    text = json_text(value)
    if len(text) <= OUTLINE_CHARS:
        text = json_text(value, indent=2)
    return _BEYOND_ASCII.sub(
        lambda match: json.dumps(match[0])[1:-1] if _is_invisible(match[0]) else match[0], text
    )


def outline(value: Any) -> SafeString:
    """Render JSON as nested HTML lists, with strings shown as plain text."""
    is_short = len(json_text(value)) <= OUTLINE_CHARS
    return _outline(value, OUTLINE_DEPTH if is_short else 0)


def _outline(value: Any, depth: int) -> SafeString:
    if not (value and isinstance(value, str | dict | list)) or str(value).isspace():
        return format_html("<code>{}</code>", exact_json(value))
    if depth == 0 and (not isinstance(value, str) or len(value) > OUTLINE_CHARS):
        return format_html("<pre>{}</pre>", exact_json(value))
    if isinstance(value, str):
        return format_html('<div class="text">{}</div>', visible(value))
    if isinstance(value, list):
        items = ((_outline(item, depth - 1),) for item in value)
        return format_html("<ol>{}</ol>", format_html_join("", "<li>{}</li>", items))
    fields = ((visible(name or '""'), _outline(item, depth - 1)) for name, item in value.items())
    return format_html("<dl>{}</dl>", format_html_join("", "<dt>{}</dt><dd>{}</dd>", fields))


def _is_invisible(character: str) -> bool:
    return not character.isprintable() or bool(_BLANK.match(character))
