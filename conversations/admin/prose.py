"""Renders a message as HTML. Only the tags named here are written, with nothing of the text's."""

import re
from collections.abc import Iterable

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from console.framework.readable import revealed
from conversations import markdown

# Ordinary writing needs these: wide and unbreakable spaces, and the joiners of scripts and emoji.
_HARMLESS = "\t\u00a0\u202f\u3000\u200c\u200d\ufe0f"
# In ASCII and with no user name, so that it cannot seem to lead somewhere else.
_PLAIN_ADDRESS = re.compile(r"https?://[a-zA-Z0-9.-]+(:[0-9]+)?([/?#].*)?")
_LINK = '<a href="{0}" target="_blank" rel="noreferrer nofollow" dir="ltr">{0}</a>'
_TAGS = {
    "paragraph_open": '<p dir="auto">',
    # Headings are the gateway's, also for a screen reader.
    "heading_open": '<p dir="auto" class="heading">',
    "heading_close": "</p>",
    "bullet_list_open": '<ul dir="auto">',
    "table_open": '<table tabindex="0">',
    "softbreak": "<br>",
}


def as_typed(text: str) -> SafeString:
    pieces = _html(markdown.literal(text.replace("\r\n", "\n").strip("\n")))
    return format_html('<p dir="auto" class="typed">{}</p>', pieces)


def prose(text: str) -> SafeString:
    tokens = markdown.parse(text)
    return as_typed(text) if tokens is None else _html(tokens)


def _html(tokens: Iterable[Token]) -> SafeString:
    return mark_safe("".join(_piece(token) for token in tokens if not token.hidden))


def _piece(token: Token) -> str:
    match token.type:
        case "inline":
            return _html(token.children or ())
        case "address" if _PLAIN_ADDRESS.fullmatch(token.content):
            return format_html(_LINK, token.content)
        case "text" | "address":
            return revealed(token.content, but=_HARMLESS)
        case "code_inline":
            return format_html("<code>{}</code>", revealed(token.content))
        case "fence" | "code_block":
            code = revealed(token.content.removesuffix("\n"), but="\t")
            return format_html("<pre><code>{}</code></pre>", code)
        case "ordered_list_open":
            return format_html('<ol dir="auto" start="{}">', token.attrs.get("start", 1))
    return _TAGS.get(token.type) or (f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}>")
