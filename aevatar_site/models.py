from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models.functions import Now

HEARTBEAT_INTERVAL = timedelta(seconds=5)
HEARTBEAT_LIFETIME = 3 * HEARTBEAT_INTERVAL


class HeartbeatQuerySet(models.QuerySet):
    # The database's clock decides, so that hosts need not agree on the time.
    def live(self) -> Self:
        return self.filter(seen_at__gte=Now() - HEARTBEAT_LIFETIME)

    def expired(self) -> Self:
        return self.filter(seen_at__lt=Now() - HEARTBEAT_LIFETIME)


class Heartbeat(models.Model):
    name = models.CharField(primary_key=True, max_length=300)
    seen_at = models.DateTimeField()

    objects = HeartbeatQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class WorkerHeartbeat(Heartbeat):
    """A worker that is taking tasks, on whichever host it runs."""


class SchedulerHeartbeat(Heartbeat):
    """A scheduler that is running its sweeps."""


class SharedSecret(models.Model):
    """The fingerprint of a secret, as the last host to start had it."""

    name = models.CharField(primary_key=True, max_length=32)
    fingerprint = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.name
