"""Keeps a name or a path from becoming a link, a mention or markup where it is shown.

Escaping would not do: each service has its own rules, and several find mentions and links in
what they call plain text. So such characters are replaced with others that look like them.
"""

import re

_FULL_WIDTH = 0xFEE0
_DOT = "\N{ONE DOT LEADER}"
_SCHEME = re.compile(r":(?=//)")
_WWW = re.compile(r"(?<=www)\.", re.IGNORECASE)
_DOMAIN = re.compile(r"(?<=\w)\.(?=[^\W\d])")
_MARKUP = re.compile(
    r"""
    [@#&<>\[\]{}*~`|\\$^]
    | (?<![^\W_])_ | _(?![^\W_])   # An underscore, unless inside a word.
    | (?<!\d):(?=\S) | :(?=[^\s\d])  # A colon of a scheme or an emoji, but not of a time.
    """,
    re.VERBOSE,
)


def without_links(text: str) -> str:
    """For a mail reader, which shows plain text as it is but makes its addresses clickable."""
    return _WWW.sub(_DOT, _SCHEME.sub(_widened, text))


def without_markup(text: str) -> str:
    return _DOMAIN.sub(_DOT, _MARKUP.sub(_widened, text))


def _widened(match: re.Match[str]) -> str:
    return chr(ord(match[0]) + _FULL_WIDTH)
