"""Parses the model's Markdown, for the pages and for bots.

The tokens hold no raw HTML, link or image. A link or an image becomes its label and then an
`address` token, so that nothing is loaded and no label hides where it leads.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from conversations import limits

# Its last character is none that ends a sentence or an emphasis.
_ADDRESS = re.compile(r"(https?://[!#-&(-;=?-Z^_a-~]+(?<![.,:;!?)*_~]))")


def parse(text: str) -> list[Token] | None:
    """Return the tokens, or None if the text must be shown as it was written."""
    if len(text) > limits.MARKDOWN_CHARS:
        return None
    tokens = _parser.parse(text)
    if _drops_text(tokens, text):
        return None
    for token in tokens:
        if token.children:
            token.children = list(_spelled_out(token.children))
    return tokens


def literal(text: str) -> list[Token]:
    """Return the `text` and `address` tokens of text that is not Markdown."""
    pieces = enumerate(_ADDRESS.split(text))
    return [_token("address" if number % 2 else "text", piece) for number, piece in pieces]


def _drops_text(tokens: list[Token], text: str) -> bool:
    """The parser leaves out what is nested too deeply, and cells beyond a table's last column."""
    lines, columns = re.split(r"\r\n?|\n", text), 0
    for token in tokens:
        if token.level >= _parser.options.maxNesting - 1:
            return True
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        is_body_row = token.type == "tr_open" and columns
        if is_body_row and len(escapedSplit(lines[(token.map or [0])[0]].strip("|> \t"))) > columns:
            return True
    return False


def _spelled_out(tokens: list[Token]) -> Iterator[Token]:
    target, label = "", ""
    for token in tokens:
        if token.type == "link_open":
            target, label = str(token.attrs["href"]), ""
        elif token.type == "link_close":
            yield from _address_after(label, target)
        elif token.type == "image":
            yield _token("text", token.content)
            yield from _address_after(token.content, str(token.attrs["src"]))
        else:
            label += token.content
            yield token


def _address_after(label: str, target: str) -> list[Token]:
    if label == target:
        return []
    address = _token("address", target)
    return [_token("text", " ("), address, _token("text", ")")] if label else [address]


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Take an address whole, so that its `_` and `*` are not read as emphasis."""
    # The parser stops at the colon, when the scheme is already in the pending text.
    start = state.src.rfind("http", max(0, state.pos - len("https")), state.pos)
    found = _ADDRESS.match(state.src, start, state.posMax) if start >= 0 else None
    if found is None or not state.src.startswith("://", state.pos):
        return False
    if not silent:
        state.pending = state.pending.removesuffix(state.src[start : state.pos])
        state.push("address", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _token(type: str, content: str) -> Token:
    return Token(type, "", 0, content=content)


# A reference's definition would be hidden, and an address in angle brackets is found without them.
_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_parser.disable(["reference", "autolink"])
_parser.inline.ruler.after("text", "address", _bare_address)
