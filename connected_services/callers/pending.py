"""The cap on work that one caller has started and that has not ended."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from connected_services import limits
from foundation.refusals import too_many


def require_room(unfinished: QuerySet[Any], noun: str) -> None:
    """Refuse if the caller has reached its limit of unfinished work."""
    # There is no lock, so concurrent requests may each take the last place.
    most = settings.CALLER_PENDING_LIMIT
    if most and unfinished.order_by()[most - 1 :].exists():
        raise too_many(
            "CALLER_PENDING_LIMIT",
            f"This caller already has {most} {noun} that have not ended.",
            "Nothing was started. Let some of them end, or cancel them, then try again.",
            retry_after=limits.PENDING_RETRY_AFTER,
        ).on_pages(f"You already have {most} {noun} that have not ended.")
