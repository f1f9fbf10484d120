"""Where a higher app takes part in the life of the calls that it makes."""

from collections.abc import Callable

from django.dispatch import Signal

from connected_services.models import Call

# call: Call. Sent before a new write is accepted. A receiver may raise a Refusal.
accepting_write = Signal()
# call: Call. Sent inside the transaction that changes a call which has been queued.
call_changed = Signal()

Check = Callable[[Call], bool]
_checks: list[Check] = []


def register_check(check: Check) -> None:
    """A check runs before a queued call leaves. False holds it back, and a Refusal ends it."""
    _checks.append(check)


def may_send(call: Call) -> bool:
    return all(check(call) for check in _checks)
