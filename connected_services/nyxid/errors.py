"""Parses NyxID's error envelope, and distinguishes it from a provider's lookalike."""

from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from math import ceil
from typing import TYPE_CHECKING

from django.utils import timezone

from connected_services import limits
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import one_line

if TYPE_CHECKING:
    from connected_services.nyxid.transport import Answer

PROXY_ROUTES = "/api/v1/proxy/"

_CODES_BY_STATUS = {
    400: {1000, 1008, 3002},
    401: {1001, 2001},
    402: {11300, 11301, 11302, 11303, 11307},
    403: {1002, 7000, 7001, 8103, 9000, 9008, 9009, 9011},
    404: {1003},
    409: {1004, 9012, 9014, 9015, 9016, 12800},
    410: {9010},
    413: {11700},
    429: {1005, 9013, 12600},
    500: {1006, 1007},
    502: {8004, 11403},
    503: {8001, 8100, 8106, 12300, 12900},
    504: {8002, 11406},
}
_MAY_HAVE_BEEN_SENT = {1006, 1007, 8002, 9016, 11403, 11406, 12800}
# Its rate limit, and its limit on one service's calls in flight.
_THROTTLING = {1005, 12600}
_RELAY_HEADERS = ("x-nyxid-agent-id", "x-nyxid-connection-id", "x-request-id")
_LONGEST_RETRY_AFTER = 7 * 24 * 3600


@dataclass(frozen=True)
class NyxIdError:
    code: int
    message: str
    approval_id: str

    @property
    def may_have_reached_provider(self) -> bool:
        if self.code == 8001:
            return "no dispatchable node is available" not in self.message
        return self.code in _MAY_HAVE_BEEN_SENT


def envelope(answer: "Answer") -> NyxIdError | None:
    code = _code_in_envelope(answer)
    if code is None or code not in _CODES_BY_STATUS.get(answer.status, ()):
        return None
    approval_id = one_line(answer.json.get("request_id"), IDENTIFIER_CHARS)
    return NyxIdError(code, one_line(answer.json["message"], limits.MESSAGE_CHARS), approval_id)


def proxy_error(answer: "Answer") -> NyxIdError | None:
    """Return NyxID's own error on a proxy route, or None if the answer is the provider's."""
    return None if _is_relayed(answer) else envelope(answer)


def may_be_unknown_error(answer: "Answer") -> bool:
    """Whether the answer looks like a NyxID error with an unknown code."""
    # NyxID adds codes often, and a new one may be raised after the provider was called.
    return not (_is_relayed(answer) or envelope(answer)) and _code_in_envelope(answer) is not None


def is_throttling(answer: "Answer", target: str) -> bool:
    error = proxy_error(answer) if target.startswith(PROXY_ROUTES) else envelope(answer)
    return error is not None and error.code in _THROTTLING


def _code_in_envelope(answer: "Answer") -> int | None:
    match answer.json if answer.status >= 400 else None:
        case {"error": str(), "error_code": int(code), "message": str()}:
            return code
    return None


def _is_relayed(answer: "Answer") -> bool:
    return any(name in answer.headers for name in _RELAY_HEADERS)


def retry_after(answer: "Answer") -> int | None:
    """Seconds to wait, from either form of the Retry-After header."""
    value = answer.headers.get("retry-after", "")
    try:
        if value.isdecimal():
            seconds = int(value)
        else:
            seconds = ceil((parsedate_to_datetime(value) - timezone.now()).total_seconds())
    except (OverflowError, TypeError, ValueError):
        return None
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
