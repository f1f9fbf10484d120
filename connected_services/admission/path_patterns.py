"""Matching a path to a profile's pattern, in time proportional to their two lengths."""

import re
from urllib.parse import unquote

from connected_services.nyxid import wire


def path_values(pattern: str, path: str) -> dict[str, str] | None:
    """What each `{placeholder}` stands for, or None if the path does not fit."""
    pattern = pattern.rstrip("/")
    first, *after_wildcards = map(_expression, _between_wildcards(pattern))
    # As in fnmatch, a wildcard takes as little as it can and is never revisited, bar the last.
    rest = [f"(?>.*?{each})" for each in after_wildcards[:-1]]
    rest += [f".*{each}" for each in after_wildcards[-1:]]
    match = re.fullmatch(first + "".join(rest), unquote(path).rstrip("/"), re.IGNORECASE)
    names = wire.PLACEHOLDER.findall(pattern)
    return dict(zip(names, match.groups(), strict=True)) if match else None


def _between_wildcards(pattern: str) -> list[str]:
    return wire.PLACEHOLDER.sub("{name}", pattern).split("*")


def _expression(piece: str) -> str:
    # Decoded last, so that `%2A` is an asterisk and not a wildcard that nobody counted.
    literals = wire.PLACEHOLDER.split(piece)[::2]
    return "([^/]+)".join(re.escape(unquote(each)) for each in literals)
