"""What the pages of a call and of its approval both show."""

from collections.abc import Callable
from typing import Any

from django.contrib.messages import get_messages
from django.http import HttpRequest, HttpResponse

from approvals.frozen import FrozenRequest
from connected_services.models.call import Call, Status
from connected_services.vault import VaultKeyMissing
from console.framework.readable import has_invisible

RELOAD_SECONDS = 2


def request_context(read: Callable[[], FrozenRequest | None]) -> dict[str, Any]:
    """For admin/parts/request.html."""
    try:
        frozen = read()
    except VaultKeyMissing:
        return {"frozen": None, "is_locked": True}
    return {"frozen": frozen, "has_invisible": frozen and _hides_text(list(vars(frozen).values()))}


def reloading_while_in_flight(
    request: HttpRequest, response: HttpResponse, call: Call | None
) -> HttpResponse:
    # A reload would take a message away before it had been read.
    if call and call.status in (Status.PENDING, Status.RUNNING) and not get_messages(request):
        response["Refresh"] = RELOAD_SECONDS
    return response


def _hides_text(value: Any) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return any(map(_hides_text, value))
    return isinstance(value, str) and has_invisible(value)
