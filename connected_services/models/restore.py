from datetime import datetime

from django.db import models


class Restore(models.Model):
    """An event after which the gateway cannot tell whether a write is a repeat."""

    class Cause(models.TextChoices):
        # The database forgot the calls made since.
        BACKUP = "backup", "The gateway was restored from a backup"
        # Each Agent Key became a new caller, without its idempotency keys.
        SECRET_KEY = "secret_key", "The gateway's SECRET_KEY was changed"

    cause = models.CharField(max_length=16, choices=Cause, db_default=Cause.BACKUP)
    created_at = models.DateTimeField(auto_now_add=True)
    # Until then, an agent's write may repeat a forgotten one, and a person is asked.
    asks_until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Restore at {self.created_at:%Y-%m-%d %H:%M} UTC"

    @classmethod
    def secret_key_changed_at(cls) -> datetime | None:
        changes = cls.objects.filter(cause=cls.Cause.SECRET_KEY).order_by("-created_at")
        return changes.values_list("created_at", flat=True).first()


class Continuity(models.Model):
    """One row, which backups leave out. Without it, the gateway does not start."""

    def __str__(self) -> str:
        return "This database is no unfinished restore"
