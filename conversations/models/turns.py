import uuid

from django.db import models
from django.db.models import Q

from connected_services.models import BrowserAction, Call
from conversations.models.conversations import Conversation


class TurnStatus(models.TextChoices):
    # Behind a turn that is stopping, or behind a write whose outcome is not known.
    QUEUED = "accepted_for_later"
    ACTIVE = "active"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    # It has ended, and says what a person could do next.
    BLOCKED = "blocked"


class Waiting(models.TextChoices):
    APPROVAL = "approval", "A person must approve a call."
    PLAN = "plan", "A person must confirm the plan."
    AUTHORIZATION = "authorization", "The credential has run out. Resume with a fresh one."
    NYXID_APPROVAL = "nyxid_approval", "Approve the call in NyxID, then resume."
    EARLIER_WRITE = "earlier_write", "It is not yet known what became of an earlier write."
    AGENT = "agent_paused", "Its agent is paused."


class StepStatus(models.TextChoices):
    PLANNED = "planned"
    RUNNING = "running"
    # It blocked its turn: a write that failed or is uncertain, or a browser action.
    HELD = "held"
    DONE = "done"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


class PlanStatus(models.TextChoices):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    EXPIRED = "expired"
    REPLACED = "replaced"


OPEN = (TurnStatus.QUEUED, TurnStatus.ACTIVE)
UNFINISHED = (StepStatus.PLANNED, StepStatus.RUNNING)


class Turn(models.Model):
    """One prompt, and the rounds that answer it. Change it only inside `journal.changing`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="turns", db_index=False
    )
    number = models.PositiveIntegerField()
    # A turn that steers or continues another has that one's task.
    task_id = models.UUIDField(default=uuid.uuid4)
    steers = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    # The failed turn whose prompt it repeats.
    retries = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    status = models.CharField(max_length=32, choices=TurnStatus, default=TurnStatus.ACTIVE)
    waiting_for = models.CharField(max_length=16, choices=Waiting, blank=True)
    waiting_since = models.DateTimeField(null=True, blank=True)
    # Once set, none of its calls is sent, whatever a worker is doing.
    is_fenced = models.BooleanField(default=False)
    rounds = models.PositiveSmallIntegerField(default=0)
    tokens = models.PositiveIntegerField(default=0)
    # The version of the conversation's workflow that the model was shown when the turn began.
    draft_version = models.PositiveIntegerField(null=True, blank=True)

    # The number of its newest event, and of the last one before it was started or reopened.
    sequence = models.PositiveIntegerField(default=0)
    opened_after = models.PositiveIntegerField(default=0)
    # The message that the model is writing, once some of it has been sent to clients.
    open_message = models.CharField(max_length=64, blank=True)

    # The lease's token. Each worker that acquires it raises this, which fences earlier workers.
    lease = models.PositiveIntegerField(default=0)
    leased_until = models.DateTimeField(null=True, blank=True)
    lost_workers = models.PositiveSmallIntegerField(default=0)
    # Counts wake-ups, so that a worker about to release its lease can detect a new one.
    wakes = models.PositiveIntegerField(default=0)
    # When the sweep enqueues it, unless a worker has advanced it by then.
    due_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="one_turn_per_number"),
            models.UniqueConstraint(
                fields=["conversation", "status"],
                condition=Q(ended_at=None),
                name="one_active_and_one_queued_turn",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_turns")
        ]

    def __str__(self) -> str:
        return f"Turn {self.number}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_latest(self) -> bool:
        return self.number == self.conversation.last_turn


class Plan(models.Model):
    """The writes that the model asked for in one round. It leaves `pending` once, for good."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="plans")
    revision = models.PositiveIntegerField()
    status = models.CharField(max_length=16, choices=PlanStatus, default=PlanStatus.PENDING)
    expires_at = models.DateTimeField()
    decided_by = models.CharField(max_length=255, blank=True)

    class Meta:
        ordering = ["revision"]

    def __str__(self) -> str:
        return f"Plan {self.revision}"


class StepQuerySet(models.QuerySet["Step"]):
    def awaiting_browser(self, conversation: Conversation) -> "StepQuerySet":
        held = self.filter(turn__conversation=conversation, status=StepStatus.HELD)
        return held.exclude(browser_action=None)


class Step(models.Model):
    """One tool call of the model. Its arguments and its result are in the vault."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="steps", db_index=False)
    round = models.PositiveSmallIntegerField()
    position = models.PositiveSmallIntegerField()
    tool = models.CharField(max_length=64)
    tool_call_id = models.CharField(max_length=255)

    status = models.CharField(max_length=16, choices=StepStatus, default=StepStatus.PLANNED)
    started_at = models.DateTimeField(null=True, blank=True)
    has_failed = models.BooleanField(default=False)
    # The `externalEffect` of a tool that changes something without making a call.
    own_effect = models.CharField(max_length=32, blank=True)

    # The idempotency key of its call. It is committed before the tool runs.
    key = models.CharField(max_length=128, db_index=True)
    # A constraint would lock the call under the conversation's lock, the wrong way round.
    call = models.ForeignKey(
        Call, models.DO_NOTHING, null=True, blank=True, related_name="+", db_constraint=False
    )
    resumes = models.PositiveSmallIntegerField(default=0)
    generation = models.PositiveIntegerField(default=1)
    wants_retry = models.BooleanField(default=False)

    # Under the plan gate: whether it has been classified as a read or a write, and if a write,
    # its plan and the request that the plan shows.
    is_screened = models.BooleanField(default=False)
    plan = models.ForeignKey(Plan, models.CASCADE, null=True, blank=True, related_name="steps")
    request_digest = models.CharField(max_length=96, blank=True)

    browser_action = models.ForeignKey(
        BrowserAction, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    objects = StepQuerySet.as_manager()

    class Meta:
        ordering = ["round", "position"]
        constraints = [
            models.UniqueConstraint(fields=["turn", "round", "position"], name="one_step_per_place")
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def write(self) -> Call | None:
        return self.call if self.call and not self.call.is_read else None
