"""NyxID's error envelope, told apart from a provider's imitation of it."""

from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from math import ceil

from django.utils import timezone

from connected_services import limits
from connected_services.nyxid.transport import Answer
from connected_services.text import one_line

_CODES_BY_STATUS = {
    400: {1000, 1008, 3002},
    401: {1001, 2001},
    402: {11300},
    403: {1002, 7000, 7001, 8103, 9000, 9008, 9009, 9011},
    404: {1003},
    409: {1004, 9012, 9014, 9015, 9016},
    410: {9010},
    413: {11700},
    429: {1005, 9013, 12600},
    500: {1006, 1007},
    502: {8004},
    503: {8001},
    504: {8002},
}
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
        return self.code in {1006, 1007, 8002, 9016}


def envelope(answer: Answer) -> NyxIdError | None:
    if answer.status not in _CODES_BY_STATUS:
        return None
    match answer.json:
        case {"error": str(), "error_code": int(code), "message": str(message)} if (
            code in _CODES_BY_STATUS[answer.status]
        ):
            approval_id = one_line(answer.json.get("request_id"), limits.IDENTIFIER_CHARS)
            return NyxIdError(code, one_line(message, limits.MESSAGE_CHARS), approval_id)
    return None


def proxy_error(answer: Answer) -> NyxIdError | None:
    """NyxID's own error on a proxy route. It marks what it relays from a provider."""
    if any(name in answer.headers for name in _RELAY_HEADERS):
        return None
    return envelope(answer)


def retry_after(answer: Answer) -> int | None:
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
