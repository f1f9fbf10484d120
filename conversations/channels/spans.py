"""Flattens text into runs that each have one style, since Telegram's marks cannot nest."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from markdown_it.token import Token

from conversations import markdown


class Style(Enum):
    PLAIN = auto()
    ADDRESS = auto()
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    CODE = auto()
    BLOCK = auto()


class Span(NamedTuple):
    style: Style
    text: str


GAP = Span(Style.PLAIN, "\n\n")
_EMPHASES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRUCK}
_VERBATIM = {"address": Style.ADDRESS, "code_inline": Style.CODE}


def of_literal(text: str) -> list[Span]:
    return list(_inline(markdown.literal(text.strip()), Style.PLAIN))


def of_markdown(text: str) -> list[Span]:
    tokens = markdown.parse(text)
    return of_literal(text) if tokens is None else list(_blocks(tokens))[1:]


def _blocks(tokens: list[Token]) -> Iterator[Span]:
    """Yield each block after its separator. No platform has tables, and not all have lists."""
    # The open lists' indentation and the open quotes' marks.
    margins: list[str] = []
    separator, bullet, style = "", "", Style.PLAIN
    for token in tokens:
        if token.level == 0 and token.nesting >= 0:
            separator = GAP.text
        match token.type:
            case "list_item_open":
                bullet = "".join(margins) + (f"{token.info}. " if token.info else "• ")
                margins.append("   ")
            case "blockquote_open":
                margins.append("> ")
            case "list_item_close" | "blockquote_close":
                margins.pop()
            case "heading_open" | "heading_close" | "thead_open" | "thead_close":
                style = Style.BOLD if token.nesting > 0 else Style.PLAIN
            case "th_close" | "td_close" | "tr_close":
                separator = "\n" if token.tag == "tr" else " | "
            case "inline" | "hr" | "fence" | "code_block":
                yield Span(Style.PLAIN, separator)
                if separator != " | " and token.tag != "code":
                    yield Span(Style.PLAIN, bullet or "".join(margins))
                yield from _content(token, style)
                separator, bullet = "\n", ""


def _content(token: Token, style: Style) -> Iterator[Span]:
    if token.type == "inline":
        yield from _inline(token.children or [], style)
    elif token.type == "hr":
        yield Span(Style.PLAIN, "———")
    else:
        yield Span(Style.BLOCK, token.content.removesuffix("\n"))


def _inline(tokens: list[Token], style: Style) -> Iterator[Span]:
    styles = [style]
    for token in tokens:
        if token.nesting > 0:
            styles.append(_EMPHASES[token.tag])
        elif token.nesting < 0:
            styles.pop()
        elif token.tag == "br":
            yield Span(Style.PLAIN, "\n")
        else:
            yield Span(_VERBATIM.get(token.type, styles[-1]), token.content)
