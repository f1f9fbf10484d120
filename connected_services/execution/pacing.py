"""Keeping background work under NyxID's rate limit, which all of the gateway's users share.

Requests take turns, first come first served. What a person or an agent is waiting for takes
none: it lives on the burst that NyxID allows above its rate.
"""

import time
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from connected_services import limits
from connected_services.database import release_connection
from connected_services.models.pace import Pace


@transaction.atomic
def reserve_turn(requests: int = 1) -> datetime:
    """When that many requests may be made."""
    earliest = timezone.now() - limits.PACING_BURST
    paces = Pace.objects.select_for_update()
    pace, _ = paces.get_or_create(pk=1, defaults={"next_turn_at": earliest})
    turn = max(pace.next_turn_at, earliest)
    pace.next_turn_at = turn + timedelta(seconds=requests / settings.NYXID_RATE_LIMIT)
    pace.save()
    return turn


def backlog() -> timedelta:
    """How long a request would wait if it reserved its turn now."""
    now, pace = timezone.now(), Pace.objects.first()
    return max(pace.next_turn_at if pace else now, now) - now


def sleep_until(turn: datetime) -> None:
    if (seconds := (turn - timezone.now()).total_seconds()) > 0:
        release_connection()
        time.sleep(seconds)
