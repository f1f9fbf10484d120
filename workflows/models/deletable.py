from typing import Any, ClassVar, Self

from django.db import models
from django.utils import timezone


class LiveManager(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(deleted_at=None)


class Deletable(models.Model):
    """A record whose row outlives its deletion, because runs refer to it.

    `objects` and reverse relations leave deleted rows out. A foreign key still leads to one.
    """

    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)
    deleted_by = models.CharField(max_length=255, blank=True, db_default="", editable=False)

    objects: ClassVar[models.Manager[Self]] = LiveManager()
    with_deleted: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True

    def mark_deleted(self, subject: str) -> None:
        self.deleted_at, self.deleted_by = timezone.now(), subject
        self.save(update_fields=["deleted_at", "deleted_by"])


def unique_while_live(*fields: str, name: str) -> models.UniqueConstraint:
    """A constraint that frees a deleted record's id for a new one."""
    return models.UniqueConstraint(fields=fields, condition=models.Q(deleted_at=None), name=name)
