from django.db import models

from connected_services.models import StoredFile
from workflows.models.runs import Run


class Source(models.TextChoices):
    UPLOAD = "ChatInput", "Uploaded"
    DOWNLOAD = "ConnectedServiceResource", "Downloaded"


class RunFile(models.Model):
    """Its name, type, digest and key are one of the run's values, and expire with those."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    stored = models.OneToOneField(StoredFile, models.CASCADE, related_name="+")
    source = models.CharField(max_length=32, choices=Source)
    size = models.PositiveBigIntegerField()
    details_ref = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.stored_id)
