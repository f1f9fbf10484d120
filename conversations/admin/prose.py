"""Renders a message as HTML that contains only paragraphs, code and bare URLs."""

import re
from collections.abc import Iterator
from itertools import takewhile
from textwrap import dedent

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from console.framework.readable import revealed

# Ordinary writing needs these: wide and unbreakable spaces, and the joiners of scripts and emoji.
_HARMLESS = "\t\u00a0\u202f\u3000\u200c\u200d\ufe0f"
_FENCE = re.compile(r"\s*(`{3,})[^`]*")
_CODE_OR_ADDRESS = re.compile(r"`(?P<code>[^`\n]+)`|(?P<address>https?://[!#-&(-;=?-Z^_a-~]+)")
# In ASCII and with no user name, so that it cannot seem to lead somewhere else.
_PLAIN_ADDRESS = re.compile(r"https?://[a-zA-Z0-9.-]+(:[0-9]+)?([/?#].*)?")


def prose(text: str) -> SafeString:
    return format_html_join("", "{}", ((block,) for block in _blocks(text)))


def _blocks(text: str) -> Iterator[SafeString]:
    lines = iter(text.replace("\r\n", "\n").split("\n"))
    paragraph: list[str] = []
    for line in lines:
        fence = _FENCE.fullmatch(line)
        if line.strip() and not fence:
            paragraph.append(line)
            continue
        yield from _paragraph(paragraph)
        paragraph = []
        if fence:
            yield _code(lines, fence[1])
    yield from _paragraph(paragraph)


def _code(lines: Iterator[str], fence: str) -> SafeString:
    """Render a code block. One with no closing fence yet runs to the end."""
    code = dedent("\n".join(takewhile(lambda line: line.strip() != fence, lines)))
    return format_html("<pre><code>{}</code></pre>", revealed(code, but="\t"))


def _paragraph(lines: list[str]) -> Iterator[SafeString]:
    if lines:
        pieces = ((piece,) for piece in _pieces("\n".join(lines)))
        yield format_html('<p dir="auto">{}</p>', format_html_join("", "{}", pieces))


def _pieces(text: str) -> Iterator[SafeString]:
    done = 0
    for found in _CODE_OR_ADDRESS.finditer(text):
        address = (found["address"] or "").rstrip(".,:;!?)*")
        if found["code"]:
            piece, end = format_html("<code>{}</code>", revealed(found["code"])), found.end()
        elif _PLAIN_ADDRESS.fullmatch(address):
            link = '<a href="{0}" target="_blank" rel="noreferrer nofollow" dir="ltr">{0}</a>'
            piece, end = format_html(link, address), found.start() + len(address)
        else:
            continue
        yield revealed(text[done : found.start()], but=_HARMLESS)
        yield piece
        done = end
    yield revealed(text[done:], but=_HARMLESS)
