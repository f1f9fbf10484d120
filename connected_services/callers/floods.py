"""Keeping a flood of requests that are refused from becoming a flood of audit rows."""

from http import HTTPStatus

from django.core.cache import cache
from rest_framework.exceptions import APIException

from connected_services import limits
from connected_services.callers.caller import Caller


def is_repeat(caller: Caller, refusal: APIException) -> bool:
    """Whether this is a 429 that this process has lately given the caller already."""
    if refusal.status_code != HTTPStatus.TOO_MANY_REQUESTS:
        return False
    key = f"flood:{hash(caller.identity)}:{refusal.get_codes()}"
    return not cache.add(key, True, limits.FLOOD_AUDIT_INTERVAL)
