from django.db import models


class Tally(models.Model):
    """One owner's totals for a stretch of time. Only `overview.counting` writes it."""

    owner = models.CharField(max_length=255)
    # The key of its `Grain`.
    period = models.CharField(max_length=8)
    start = models.DateTimeField()
    # By the names that `overview.totals` gives them.
    counts = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "period", "start"], name="one_tally_per_bar")
        ]

    def __str__(self) -> str:
        return f"{self.owner} from {self.start}"


class TallyMark(models.Model):
    """A single row: the last audit event that the tallies include."""

    event_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Counted up to event {self.event_id}"
