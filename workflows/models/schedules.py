from typing import Any

from django.db import models
from django.db.models import Q

from workflows import limits
from workflows.identifiers import IDENTIFIER_CHARS
from workflows.models.drafts import Workflow
from workflows.models.runs import Run, RunStatus
from workflows.models.starters import Starter, StarterKey


class Schedule(Starter):
    """Starts a run at each of its times. Its prompt is in the vault."""

    noun = "schedule"

    # The id that clients see, and may choose.
    schedule_id = models.CharField(max_length=IDENTIFIER_CHARS)
    cron = models.CharField(max_length=limits.CRON_CHARS, blank=True)
    one_shot_at = models.DateTimeField(null=True, blank=True)
    time_zone = models.CharField(max_length=64)
    # Null while it is disabled, and once a one-shot's time has passed.
    next_fire_at = models.DateTimeField(null=True, blank=True)
    # When a worker should next handle it: to check ahead of a firing, or to fire.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["display_name", "id"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "schedule_id"], name="one_schedule_per_id"),
            models.CheckConstraint(
                condition=Q(cron="", one_shot_at__isnull=False) | ~Q(cron="") & Q(one_shot_at=None),
                name="cron_or_one_shot",
            ),
        ]

    @property
    def public_id(self) -> str:
        return self.schedule_id

    @property
    def is_one_shot(self) -> bool:
        return self.one_shot_at is not None

    @property
    def is_completed(self) -> bool:
        return self.enabled and self.next_fire_at is None

    def new_key(self, name: str, **fields: Any) -> "ScheduleKey":
        return ScheduleKey(workflow=self.workflow, schedule_name=name, **fields)

    def open_runs(self) -> models.QuerySet[Run]:
        """A schedule's runs never overlap, so only its last can be under way."""
        return Run.objects.filter(pk__in=[self.last_run_id], status=RunStatus.RUNNING)


class ScheduleKey(StarterKey):
    purpose = "schedule"

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="schedule_keys")
    schedule = models.ForeignKey(
        Schedule, models.SET_NULL, null=True, blank=True, related_name="keys"
    )
    schedule_name = models.CharField(max_length=limits.NAME_CHARS)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["schedule"], condition=Q(state="active"), name="one_active_key"
            )
        ]


class Firing(models.Model):
    """One due time of a schedule: the run that it started, or why it was skipped."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings")
    run = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="firing")
    due_at = models.DateTimeField()
    is_manual = models.BooleanField(default=False)
    skip_code = models.CharField(max_length=96, blank=True)
    skip_message = models.TextField(blank=True)
    # Firings that are skipped in a row for one reason share a row. `due_at` is the last of them.
    count = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["schedule", "due_at"],
                condition=Q(is_manual=False, run__isnull=False),
                name="one_run_per_firing",
            )
        ]

    def __str__(self) -> str:
        return f"{self.schedule} at {self.due_at:%Y-%m-%d %H:%M} UTC"
