import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from connected_services.limits import EXPRESSION_CHARS
from foundation import queue
from foundation.limits import IDENTIFIER_CHARS
from workflows import limits
from workflows.models.drafts import Workflow
from workflows.models.runs import Run
from workflows.models.starters import Starter, StarterKey


class Signature(models.TextChoices):
    GITHUB = "github", "GitHub or Gitea"
    STANDARD = "standard", "Standard Webhooks"
    STRIPE = "stripe", "Stripe"


class DeliveryStatus(models.TextChoices):
    WAITING = "waiting"
    STARTED = "started"
    # GitHub's test of a new webhook.
    PING = "ping"
    FILTERED = "filtered"
    FILTER_FAILED = "filter_failed"
    # It waited for too long.
    EXPIRED = "expired"
    # A person discarded it while it waited.
    DISCARDED = "discarded"
    # It was waiting in a backup, and may have run since.
    RESTORED = "restored"


class Trigger(Starter):
    """Starts a run for each signed webhook delivery. Its secret is in the vault."""

    noun = "trigger"

    signature = models.CharField(max_length=16, choices=Signature)
    when = models.CharField(max_length=EXPRESSION_CHARS, blank=True)
    # When the sweep next enqueues it, if a delivery is waiting.
    due_at = models.DateTimeField(default=timezone.now)
    # Until then a worker is starting its runs, or it rests after a blocker or an outage.
    leased_until = models.DateTimeField(null=True, blank=True)
    # A restore disabled it, and it has not been enabled since.
    is_restored = models.BooleanField(default=False)

    class Meta:
        ordering = ["display_name", "id"]

    @staticmethod
    def enqueue(trigger_id: uuid.UUID) -> None:
        queue.publish("workflows.tasks.advance_trigger", trigger_id)

    def new_key(self, name: str, **fields: Any) -> "TriggerKey":
        return TriggerKey(workflow=self.workflow, trigger_name=name, **fields)

    def open_runs(self) -> models.QuerySet[Run]:
        caller = self.agent.caller if self.agent else ""
        return Run.objects.filter(invoker=self.creator, caller=caller, ended_at=None).order_by()

    def waiting(self) -> "models.QuerySet[Delivery]":
        """Its deliveries that have yet to start a run, oldest first."""
        return self.deliveries.filter(status=DeliveryStatus.WAITING).order_by("created_at")


class TriggerKey(StarterKey):
    purpose = "trigger"

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="trigger_keys")
    trigger = models.ForeignKey(
        Trigger, models.SET_NULL, null=True, blank=True, related_name="keys"
    )
    trigger_name = models.CharField(max_length=limits.NAME_CHARS)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["trigger"], condition=Q(state="active"), name="one_active_trigger_key"
            )
        ]


class Delivery(models.Model):
    """One signed message, and what became of it. Its body is in the vault.

    The row outlives the body, so that a repeat is known for as long as the trigger exists.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="deliveries", db_index=False)
    # The sender's id for it, and its name for the event.
    external_id = models.CharField(max_length=IDENTIFIER_CHARS)
    event = models.CharField(max_length=IDENTIFIER_CHARS, blank=True)
    # Set where the signature does not cover the id.
    body_digest = models.CharField(max_length=96, blank=True)
    # One replay each, so that asking twice makes one. Both rows are only deleted together.
    replay_of = models.OneToOneField(
        "self", models.DO_NOTHING, null=True, blank=True, related_name="replay"
    )
    status = models.CharField(max_length=16, choices=DeliveryStatus)
    filter_error = models.TextField(blank=True)
    run = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="delivery")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["trigger", "external_id"],
                condition=Q(replay_of=None),
                name="one_delivery_per_id",
            ),
            models.UniqueConstraint(
                fields=["trigger", "body_digest"],
                condition=~Q(body_digest=""),
                name="one_delivery_per_body",
            ),
        ]
        indexes = [
            models.Index(fields=["trigger", "-created_at"]),
            models.Index(
                fields=["trigger", "created_at"],
                condition=Q(status="waiting"),
                name="waiting_deliveries",
            ),
        ]

    def __str__(self) -> str:
        return self.external_id

    def get_absolute_url(self) -> str:
        return reverse("admin:workflows_trigger_delivery", args=[self.trigger_id, self.pk])

    @property
    def vault_name(self) -> str:
        return self.trigger.vault_name(f"delivery:{self.pk}")


class Incident(models.Model):
    """When one kind of thing last went wrong at a trigger. More of that kind add no row."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="incidents", db_index=False)
    code = models.CharField(max_length=96)
    message = models.TextField()
    # False if anyone could have caused it, without the secret.
    is_signed = models.BooleanField()
    last_at = models.DateTimeField()

    class Meta:
        ordering = ["-last_at"]
        constraints = [
            models.UniqueConstraint(fields=["trigger", "code"], name="one_incident_per_code")
        ]

    def __str__(self) -> str:
        return self.code
