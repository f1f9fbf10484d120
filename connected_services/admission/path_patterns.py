"""Matching a path to a profile's pattern, in time proportional to their two lengths."""

import re
from functools import lru_cache
from urllib.parse import unquote

from connected_services import wire

# A noncharacter, which Unicode keeps out of text.
_IN_NO_PATTERN = "\uffff"


def path_values(pattern: str, path: str) -> dict[str, str] | None:
    """Return each `{placeholder}`'s value, or None if the path does not match the pattern."""
    match = _compiled(pattern).fullmatch(unquote(path).rstrip("/"))
    return match and dict(zip(wire.PLACEHOLDER.findall(pattern), match.groups(), strict=True))


def sample_path(template: str) -> str:
    """Return a path that matches a pattern only if every path of the template does."""
    return wire.PLACEHOLDER.sub(_IN_NO_PATTERN, template)


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> re.Pattern[str]:
    first, *after_wildcards = map(_expression, _between_wildcards(pattern.rstrip("/")))
    # As in fnmatch, a wildcard takes as little as it can and is never revisited, bar the last.
    rest = [f"(?>.*?{each})" for each in after_wildcards[:-1]]
    rest += [f".*{each}" for each in after_wildcards[-1:]]
    return re.compile(first + "".join(rest), re.IGNORECASE)


def _between_wildcards(pattern: str) -> list[str]:
    return wire.PLACEHOLDER.sub("{name}", pattern).split("*")


def _expression(piece: str) -> str:
    # Decoded last, so that `%2A` is an asterisk and not a wildcard that nobody counted.
    literals = wire.PLACEHOLDER.split(piece)[::2]
    return "([^/]+)".join(re.escape(unquote(each)) for each in literals)
