import uuid

from django.db import models


class Notice(models.Model):
    """Something that a person is told once. It links to a page, and holds none of a run's data."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    person = models.CharField(max_length=255)
    type = models.CharField(max_length=64)
    title = models.TextField()
    path = models.TextField()
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.title
