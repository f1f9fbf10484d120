"""Cursors over lists that are built afresh for each request."""

import re

from foundation.refusals import invalid_arguments

CURSOR = {"type": "string", "description": "next_cursor from the previous page."}


def window(cursor: str | None, size: int, total: int) -> tuple[slice, str | None]:
    """Return the slice that a cursor names, and the next page's cursor, if there is one."""
    match = re.fullmatch(r"from-([0-9]{1,9})", cursor or "from-0")
    if not match:
        message = "`cursor` must be a next_cursor from this tool. Leave it out for the first page."
        raise invalid_arguments(message, argument="cursor")
    start = int(match[1])
    end = start + size
    return slice(start, end), f"from-{end}" if end < total else None
