"""Giving one worker a row for a limited time, so that another can take over if it dies."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone


class Lease:
    """One worker's lease on one row.

    `token` names the field that identifies the holder. It is either a counter that `acquire` is
    told to raise, or one of the `expiry` fields. Filter each write by `held`, and a worker that
    has been replaced changes nothing.
    """

    def __init__(
        self,
        row: QuerySet[Any],
        duration: timedelta,
        *,
        token: str,
        expiry: Sequence[str] = ("leased_until", "due_at"),
    ) -> None:
        self._row, self._duration = row, duration
        self._token, self._expiry = token, expiry
        # Matches nothing until the lease has been acquired.
        self.held = Q(pk__in=())

    def acquire(self, is_free: Q, **changes: Any) -> bool:
        """Take the lease and make the changes, if the row still meets the condition."""
        return self._extend(is_free, changes)

    def renew(self) -> bool:
        """Extend the lease. Return False if it has been lost."""
        return self._extend(self.held, {})

    def release(self, *conditions: Q, **changes: Any) -> bool:
        """End the lease and make the changes, if it is still held and the conditions are met."""
        row = self._row.filter(self.held, *conditions)
        return bool(row.update(**dict.fromkeys(self._expiry) | changes))

    def _extend(self, condition: Q, changes: dict[str, Any]) -> bool:
        changes |= dict.fromkeys(self._expiry, timezone.now() + self._duration)
        if not self._row.filter(condition).update(**changes):
            return False
        if self._token in changes:
            self.held = Q(**{self._token: changes[self._token]})
        return True
