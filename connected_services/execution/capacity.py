"""Limits the threads and queue places that one caller's calls may use."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from connected_services import limits
from connected_services.callers import pending
from connected_services.callers.caller import Caller
from connected_services.execution import ledger
from connected_services.models.call import UNDER_WAY, Call
from foundation.database import Outage, detect_outage
from foundation.prepared import prepared
from foundation.slots import Slots
from foundation.watching import Watch

_reading = Slots(limits.READS_IN_FLIGHT)
waiting_requests = Slots(limits.WAITING_REQUESTS)
_calls = Watch(Call, "version")
worker_threads = Slots(settings.CELERY_WORKER_CONCURRENCY)


@contextmanager
def read_slot(reader: tuple[str, str]) -> Iterator[None]:
    with _reading.one_for(reader) as has_slot:
        if not has_slot:
            next_action = "Nothing was sent. Try again in a moment."
            raise _reading.refusal(reader, "reads in flight", next_action)
        yield


def require_room_to_queue(caller: Caller, call: Call) -> None:
    # A run was counted when it started, and is not failed halfway.
    if not call.origin and _first_queued(*caller.identity):
        pending.require_room(_queued(*caller.identity), "calls")


def _queued(owner: str, caller: str) -> QuerySet[Call]:
    return Call.objects.filter(UNDER_WAY, owner=owner, caller=caller, ended_at=None, origin="")


@prepared
def _first_queued(owner: str, caller: str) -> QuerySet[Call, Any]:
    return _queued(owner, caller).order_by().values_list("pk")[:1]


def wait_until(is_done: Callable[[Call], bool], call: Call, seconds: float) -> Call:
    """Wait until the call is done or the time is up. Return at once if too many are waiting."""
    if is_done(call):
        return call
    with waiting_requests.one_for((call.owner, call.caller)) as has_slot:
        return follow_until(is_done, call, seconds) if has_slot else call


def follow_until(is_done: Callable[[Call], bool], call: Call, seconds: float) -> Call:
    """Wait likewise in a thread that is counted already, such as a stream's."""
    deadline = time.monotonic() + seconds
    while not is_done(call):
        if not _calls.wait_for_change(call.pk, call.version, deadline - time.monotonic()):
            break
        with suppress(Outage), detect_outage():
            (call,) = ledger.calls_with_id(call.pk)
    return call
