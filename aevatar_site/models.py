from datetime import timedelta

from django.db import models
from django.db.models.functions import Now

HEARTBEAT_INTERVAL = timedelta(seconds=5)
HEARTBEAT_LIFETIME = 3 * HEARTBEAT_INTERVAL


class WorkerHeartbeatQuerySet(models.QuerySet["WorkerHeartbeat"]):
    # The database's clock decides, so that hosts need not agree on the time.
    def live(self) -> "WorkerHeartbeatQuerySet":
        return self.filter(seen_at__gte=Now() - HEARTBEAT_LIFETIME)

    def expired(self) -> "WorkerHeartbeatQuerySet":
        return self.filter(seen_at__lt=Now() - HEARTBEAT_LIFETIME)


class WorkerHeartbeat(models.Model):
    """A worker that is taking tasks, on whichever host it runs."""

    name = models.CharField(primary_key=True, max_length=300)
    seen_at = models.DateTimeField()

    objects = WorkerHeartbeatQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
