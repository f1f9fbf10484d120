"""Which NyxID this is. Only `aevatar doctor` asks: a call goes by what NyxID answers."""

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
    """None if it does not say, as behind a proxy that keeps /health to itself."""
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
