import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse

from connected_services.models.minted_key import KeyState, MintedKey
from workflows import limits
from workflows.identifiers import IDENTIFIER_CHARS
from workflows.models.bindings import Revision
from workflows.models.drafts import Workflow
from workflows.models.runs import Run, RunStatus


class Schedule(models.Model):
    """Runs its workflow's bound revision as its creator. Its prompt is in the vault."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="schedules")
    # The id that clients see, and may choose.
    schedule_id = models.CharField(max_length=IDENTIFIER_CHARS)
    display_name = models.CharField(max_length=limits.NAME_CHARS)
    creator = models.CharField(max_length=255, db_index=True)
    # A digest of each write that its creator confirmed, by call site.
    confirmed_writes = models.JSONField()
    # The revision that was bound when they last saved it.
    confirmed_revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")

    cron = models.CharField(max_length=limits.CRON_CHARS, blank=True)
    one_shot_at = models.DateTimeField(null=True, blank=True)
    time_zone = models.CharField(max_length=64)
    enabled = models.BooleanField(default=True)
    # Null while it is disabled, and once a one-shot's time has passed.
    next_fire_at = models.DateTimeField(null=True, blank=True)
    # When a worker should next handle it: to check ahead of a firing, or to fire.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    # What NyxID last showed to be in the way, and of which binding.
    finding_code = models.CharField(max_length=96, blank=True)
    finding_message = models.TextField(blank=True)
    finding_binding_id = models.UUIDField(null=True, blank=True)
    # Why a due firing waits for NyxID. It is tried again by itself.
    outage = models.TextField(blank=True)
    # The blocker that its creator was last notified of.
    told_code = models.CharField(max_length=96, blank=True)

    # Every change raises it, so that work which began before the change does nothing.
    version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["display_name", "id"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "schedule_id"], name="one_schedule_per_id"),
            models.CheckConstraint(
                condition=Q(cron="", one_shot_at__isnull=False) | ~Q(cron="") & Q(one_shot_at=None),
                name="cron_or_one_shot",
            ),
        ]

    def __str__(self) -> str:
        return self.display_name

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_schedule_change", args=[self.pk])

    @property
    def is_completed(self) -> bool:
        return self.enabled and self.next_fire_at is None

    @property
    def was_rebound_by_another(self) -> bool:
        """Whether someone else has bound a revision that the creator has not confirmed."""
        binding = self.workflow.binding
        if binding is None or binding.bound_by == self.creator:
            return False
        return binding.revision_id != self.confirmed_revision_id

    @property
    def standing_confirmations(self) -> dict[str, str]:
        return {} if self.was_rebound_by_another else self.confirmed_writes

    @property
    def key(self) -> "ScheduleKey | None":
        return self.keys.filter(state=KeyState.ACTIVE).first()

    @property
    def open_run(self) -> Run | None:
        """The run that is under way, if any. A schedule's runs never overlap."""
        return Run.objects.filter(pk__in=[self.last_run_id], status=RunStatus.RUNNING).first()


class ScheduleKey(MintedKey):
    """A key minted for one schedule, which it may outlive."""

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
