import uuid

from django.db import models


class Notice(models.Model):
    """A one-off notification. It links to a page, and contains none of a run's data."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    person = models.CharField(max_length=255)
    type = models.CharField(max_length=64)
    title = models.TextField()
    path = models.TextField()
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.title
