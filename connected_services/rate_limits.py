"""Each caller's rate limit. It is counted in memory, in each process."""

import math
import threading
import time
from collections import OrderedDict

from django.conf import settings

from connected_services import audit, limits
from connected_services.callers.caller import Caller
from connected_services.metrics import count_refusal
from foundation.refusals import too_many

# When each caller's requests so far will have been paid for, the least recent caller first.
_paid_at: OrderedDict[tuple[str, str], float] = OrderedDict()
_lock = threading.Lock()


def count_requests(caller: Caller, requests: int = 1, *, counted: int = 0) -> None:
    """Charge requests to the caller's rate limit, or refuse them.

    `counted` of them have been charged already, and a refusal refunds those.
    """
    if not (rate := settings.CALLER_RATE_LIMIT):
        return
    if (wait := _spend(caller.identity, (requests - counted) / rate)) <= 0:
        return
    _spend(caller.identity, -counted / rate)
    refusal = too_many(
        "CALLER_RATE_LIMITED",
        f"This caller is over its rate of {rate} requests a second.",
        "Nothing was done. Wait for details.retry_after seconds, then go more slowly.",
        retry_after=math.ceil(wait),
    ).on_pages("You are going too fast.", "Nothing was done. Wait a moment, and try again.")
    count_refusal(refusal.code)
    if not audit.is_repeated_429(caller, refusal):
        audit.record_action(caller, "refused", "request", outcome="refused", code=refusal.code)
    raise refusal


def _spend(identity: tuple[str, str], seconds: float) -> float:
    """Spend part of the caller's burst. A positive result is the shortfall: nothing was spent."""
    with _lock:
        now = time.monotonic()
        paid_at = max(_paid_at.get(identity, now), now) + seconds
        if (short := paid_at - now - limits.RATE_BURST) <= 0:
            _paid_at[identity] = paid_at
            _paid_at.move_to_end(identity)
            if len(_paid_at) > limits.RATED_CALLERS:
                _paid_at.popitem(last=False)
    return short
