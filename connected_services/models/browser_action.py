import uuid

from django.db import models
from django.utils import timezone


class Journey(models.TextChoices):
    CONNECT_SERVICE = "service.connect"
    CREATE_KEY = "key.create"
    ROTATE_KEY = "key.rotate"


class BrowserAction(models.Model):
    """Something that a person was sent to do on NyxID's own pages."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    journey = models.CharField(max_length=32, choices=Journey)
    wanted = models.JSONField()
    # The ids of what NyxID had already, which therefore proves nothing.
    there_before = models.JSONField()
    # What reading back found. It is set once.
    resource = models.JSONField(null=True, blank=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["owner", "caller"])]

    def __str__(self) -> str:
        return f"{self.journey} for {self.owner}"

    @property
    def status(self) -> str:
        if self.resource:
            return "completed"
        return "expired" if self.expires_at <= timezone.now() else "pending"
