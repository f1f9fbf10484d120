"""Helpers shared by a call's page and its approval's page."""

from collections.abc import Callable
from typing import Any

from django.contrib.messages import get_messages
from django.http import HttpRequest, HttpResponse

from approvals.frozen import FrozenRequest
from connected_services.models.call import Call, Status
from connected_services.vault import VaultKeyMissing
from console.framework.readable import has_invisible

RELOAD_SECONDS = 2
# A reload takes a message away, so it must be read first.
READING_SECONDS = 8


def request_context(read: Callable[[], FrozenRequest | None]) -> dict[str, Any]:
    """Return the context for admin/parts/request.html, which shows a call's frozen request."""
    try:
        frozen = read()
    except VaultKeyMissing:
        return {"frozen": None, "is_locked": True}
    return {
        "frozen": frozen,
        "has_invisible": frozen and _contains_invisible(list(vars(frozen).values())),
    }


def reload_while_in_flight(
    request: HttpRequest, response: HttpResponse, call: Call | None
) -> HttpResponse:
    if call and call.status in (Status.PENDING, Status.RUNNING):
        response["Refresh"] = READING_SECONDS if get_messages(request) else RELOAD_SECONDS
    return response


def _contains_invisible(value: Any) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return any(map(_contains_invisible, value))
    return isinstance(value, str) and has_invisible(value)
