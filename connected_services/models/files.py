"""Stored files, and the callers that own them."""

import uuid

from django.db import models


class StoredFile(models.Model):
    """A file in the storage. Use `connected_services.files.storage`, not this table.

    The row is created before the bytes and deleted after them, so a crash leaves no orphan.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    kept_until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.id)


class CallerFile(models.Model):
    """A file that a caller uploaded or downloaded. Its name and its key are in the vault."""

    stored = models.OneToOneField(StoredFile, models.CASCADE, primary_key=True, related_name="+")
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["owner", "caller"], name="files_of_a_caller")]

    def __str__(self) -> str:
        return str(self.pk)
