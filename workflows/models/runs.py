import uuid
from datetime import datetime

from django.db import models
from django.db.models import Q
from django.urls import reverse

from connected_services.models import Call, StoredFile
from foundation import queue
from foundation.limits import IDENTIFIER_CHARS
from foundation.prepared import prepared
from workflows.models import values
from workflows.models.bindings import Binding
from workflows.models.drafts import Workflow


class RunStatus(models.TextChoices):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    STOPPED = "stopped"


class RunMode(models.TextChoices):
    INTERACTIVE = "interactive"
    # Started by a schedule or a trigger, with its own key.
    DURABLE = "durable", "Unattended"
    # Reads are made. Writes are shown, and not sent.
    REHEARSAL = "rehearsal"


class StepStatus(models.TextChoices):
    # A fan-out's child, waiting for a free slot, or a retried step that its parent will start.
    QUEUED = "queued"
    READY = "ready"
    # On a call, its children, the clock, a person or a signal.
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Pause(models.TextChoices):
    """What someone has to do before a step can go on."""

    APPROVAL = "awaiting_tool_approval", "Waiting for approval"
    AUTHORIZATION = "authorization_required", "Waiting for its invoker to resume it"
    RECONCILIATION = "awaiting_reconciliation", "Waiting for an uncertain write to be resolved"
    HUMAN_APPROVAL = "awaiting_human_approval", "Waiting for a yes or a no"
    HUMAN_INPUT = "awaiting_human_input", "Waiting for an answer"
    SIGNAL = "awaiting_signal", "Waiting for a signal"
    AGENT = "agent_paused", "Waiting for its agent to be resumed"


OPEN = [StepStatus.QUEUED, StepStatus.READY, StepStatus.WAITING]


class Run(models.Model):
    """One run of a binding. Its inputs, outputs, errors and credential are in the vault."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="runs", db_index=False)
    binding = models.ForeignKey(Binding, models.PROTECT, related_name="runs")
    invoker = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    mode = models.CharField(max_length=16, choices=RunMode, default=RunMode.INTERACTIVE)
    # Both are empty unless its invocation had an Idempotency-Key.
    idempotency_key = models.CharField(max_length=IDENTIFIER_CHARS, blank=True, db_default="")
    request_digest = models.CharField(max_length=96, blank=True, db_default="")

    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.RUNNING)
    input_ref = models.CharField(max_length=32)
    output_ref = models.CharField(max_length=32, blank=True)
    error_code = models.CharField(max_length=96, blank=True)
    error_ref = models.CharField(max_length=32, blank=True)

    state_version = models.PositiveIntegerField(default=0)
    step_count = models.PositiveIntegerField(default=0)
    stored_bytes = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    # When a worker last moved it on, or the sweep last enqueued it.
    nudged_at = models.DateTimeField(auto_now_add=True)
    # It came back from a backup, after which it may have gone on.
    is_restored = models.BooleanField(default=False, db_default=False)

    # Its workflow's `State`, and what that held at the start. No foreign key: deleting a state
    # would then lock its runs, and a run is always locked first.
    state_id = models.UUIDField(null=True, blank=True)
    state_seen = models.PositiveBigIntegerField(default=0, db_default=0)
    state_refs = models.JSONField(null=True, blank=True)
    last_success_at = models.DateTimeField(null=True, blank=True)

    # The run that it goes on from or starts over, and the first of all the runs before it.
    previous = models.OneToOneField("self", models.PROTECT, null=True, blank=True, related_name="+")
    origin = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="sequels"
    )
    # Set if it goes on from a failure: when its finished steps' first run started.
    first_started_at = models.DateTimeField(null=True, blank=True)

    # A value never changes, and one step's output is the next one's input. See `values`.
    last_value: tuple[str, str | None] = ("", None)
    # Set on a run that a repeated invocation found by its key.
    is_replay = False

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["invoker", "idempotency_key", "caller"],
                condition=~Q(idempotency_key=""),
                name="one_run_per_key",
            )
        ]
        indexes = [
            models.Index(
                fields=["invoker", "caller"], condition=Q(ended_at=None), name="unfinished_runs"
            ),
            models.Index(fields=["invoker", "-created_at"]),
            models.Index(fields=["workflow", "-created_at"]),
        ]

    def __str__(self) -> str:
        return f"Run of {self.workflow}"

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_run_change", args=[self.pk])

    @property
    def error(self) -> str:
        return values.load(self, self.error_ref) or ""

    @property
    def is_continuation(self) -> bool:
        return self.first_started_at is not None

    @property
    def started_at(self) -> datetime:
        """Its `run.started_at`, which a continuation keeps."""
        return self.first_started_at or self.created_at

    @property
    def first(self) -> "Run":
        """The run that an invocation, a firing or a delivery started, which may be this one."""
        return self.origin or self

    @property
    def latest(self) -> "Run":
        """For a first run, the newest of those that follow it, or else itself."""
        return next(iter(self.sequels.all()), self)

    def following(self) -> "Run | None":
        return Run.objects.filter(previous=self).first()

    def lineage(self) -> list["Run"]:
        """Return this run, and then each one before it."""
        runs = [self]
        while previous := runs[-1].previous:
            runs.append(previous)
        return runs

    @staticmethod
    def enqueue(run_id: uuid.UUID) -> None:
        queue.publish("workflows.tasks.advance_run", run_id)

    def locked(self) -> "Run":
        """Lock and reload the run. `no_key` lets a call's transaction still update its steps."""
        (run,) = _lock_run(self.pk)
        return run


@prepared
def _lock_run(run_id: uuid.UUID) -> models.QuerySet[Run]:
    return Run.objects.select_for_update(no_key=True).filter(pk=run_id).order_by()


class StepRun(models.Model):
    """One execution of a step. Steps with the same parent and round share their variables."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="children", db_index=False
    )
    # The parent's `tries` when this step's sub-workflow began.
    round = models.PositiveIntegerField(default=0)
    # Its place in the sequence, or its item's place in the fan-out.
    index = models.PositiveIntegerField(default=0)
    workflow_name = models.CharField(max_length=255)
    step_id = models.CharField(max_length=255)
    step_type = models.CharField(max_length=64)
    label = models.TextField()
    # How many fan-outs lie between the step as written and this child of it.
    nesting = models.PositiveSmallIntegerField(default=0)
    call_depth = models.PositiveSmallIntegerField(default=0)
    # The outermost fan-out above it, whose approvals go together.
    fan_out_id = models.PositiveBigIntegerField(null=True, blank=True)
    concurrency = models.PositiveSmallIntegerField(default=0)
    # The role that its fan-out gave this child.
    worker = models.CharField(max_length=255, blank=True)
    is_reducer = models.BooleanField(default=False)
    # Whether its item is JSON or a string. Null unless the item came from a JSON array.
    has_json_item = models.BooleanField(null=True, blank=True)
    # A page of its parent's list. Its input is its call's arguments, and its output its items.
    is_page = models.BooleanField(default=False, db_default=False)
    # For a page: a keyed digest of its cursor, and the size of the items on earlier pages.
    cursor_digest = models.CharField(max_length=32, blank=True, default="", db_default="")
    earlier_bytes = models.PositiveIntegerField(default=0, db_default=0)

    status = models.CharField(max_length=16, choices=StepStatus, default=StepStatus.READY)
    pause = models.CharField(max_length=32, choices=Pause, blank=True)
    input_ref = models.CharField(max_length=32)
    output_ref = models.CharField(max_length=32, blank=True)
    branch_key = models.TextField(blank=True)
    assigns = models.TextField(blank=True)
    error_code = models.CharField(max_length=96, blank=True)
    error_ref = models.CharField(max_length=32, blank=True)
    # After a denial, a missing grant or a write that reached its service, `retry` is off.
    is_final = models.BooleanField(default=False)
    # A call is locked before its step. Checking a constraint would lock them the other way round.
    call = models.ForeignKey(
        Call, models.PROTECT, null=True, blank=True, related_name="+", db_constraint=False
    )
    # It, or a step inside it, has changed something that must not be changed twice.
    wrote = models.BooleanField(default=False)
    # It finished in a run that this one goes on from.
    is_carried_over = models.BooleanField(default=False, db_default=False)
    # The ids of the writes that it submitted in those runs. None is sent again once it is applied.
    earlier_calls = models.JSONField(null=True, blank=True)

    # What `retry` counts.
    attempt = models.PositiveSmallIntegerField(default=1)
    # Every fresh start, which gives a call a new idempotency key.
    tries = models.PositiveIntegerField(default=1)
    # Outages and lost reads in this attempt, and workers that took it without finishing.
    setbacks = models.PositiveSmallIntegerField(default=0)
    claims = models.PositiveSmallIntegerField(default=0)
    version = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True)
    timeout_ms = models.PositiveIntegerField(null=True, blank=True)
    timeout_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["parent", "status", "index"]),
            models.Index(fields=["run", "step_id"]),
            models.Index(
                fields=["run", "due_at"], condition=Q(due_at__isnull=False), name="due_steps"
            ),
            models.Index(fields=["run"], condition=~Q(pause=""), name="paused_steps"),
        ]

    def __str__(self) -> str:
        return self.label

    @property
    def error(self) -> str:
        return (self.error_ref and values.load(self.run, self.error_ref)) or ""


class Source(models.TextChoices):
    UPLOAD = "ChatInput", "Uploaded"
    DOWNLOAD = "ConnectedServiceResource", "Downloaded"


class RunFile(models.Model):
    """A file of a run. Its name, type, digest and key are stored with the run's values."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    # A run shares its files with the runs that follow it.
    stored = models.ForeignKey(StoredFile, models.CASCADE, related_name="+")
    source = models.CharField(max_length=32, choices=Source)
    size = models.PositiveBigIntegerField()
    details_ref = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.stored_id)
