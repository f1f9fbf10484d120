"""Reads NyxID's version. Only `aevatar doctor` uses it: calls never depend on it."""

import re
from typing import NamedTuple

from connected_services import limits
from connected_services.nyxid import transport


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return ".".join(map(str, self))


OLDEST_COMPLETE = Version(0, 23, 3)
_NUMBERS = re.compile(r"v?([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})\b")


def read() -> Version | None:
    """Return NyxID's version, or None if /health does not give it, as behind some proxies."""
    try:
        answer = transport.send(
            "GET",
            "/health",
            headers={},
            max_bytes=limits.IDENTITY_BYTES,
            timeout=limits.NYXID_TIMEOUT,
        )
    except transport.TransportError:
        return None
    match answer.json:
        case {"version": str(text)} if numbers := _NUMBERS.match(text):
            return Version(*map(int, numbers.groups()))
    return None
