import uuid

from django.db import models
from django.utils import timezone

from workflows.models import Workflow


class Profile(models.TextChoices):
    SERVICES = "services"
    ASSISTANT = "assistant"
    STUDIO = "studio"


class Conversation(models.Model):
    """One caller's turns. What was said in them is in the vault: see `conversations.content`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    profile = models.CharField(max_length=16, choices=Profile, default=Profile.SERVICES)
    plan_gate = models.BooleanField(default=False)
    # For the Studio profile: the workflow that is open in the editor.
    workflow = models.ForeignKey(Workflow, models.PROTECT, null=True, blank=True, related_name="+")
    # For a channel's conversation: the sender and the bot, as an approver is shown them.
    channel_label = models.CharField(max_length=200, blank=True)
    # As the client gave them. Each names a service, and the capability that it stands for.
    readiness_capabilities = models.JSONField(default=list, blank=True)

    # Rises with every change but the model's text.
    state_version = models.PositiveIntegerField(default=0)
    # The number of the newest turn.
    last_turn = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at"]
        indexes = [
            models.Index(fields=["owner", "-updated_at"]),
        ]

    def __str__(self) -> str:
        return f"Conversation {self.pk}"

    @property
    def identity(self) -> tuple[str, str]:
        return self.owner, self.caller

    @property
    def is_in_channel(self) -> bool:
        return bool(self.channel_label)


class Command(models.Model):
    """Records a request by its id, so that sending it again changes nothing."""

    # A digest of the caller, the conversation, the type and the request's own id.
    key = models.CharField(max_length=96, primary_key=True)
    digest = models.CharField(max_length=96)
    turn = models.ForeignKey("Turn", models.CASCADE, related_name="+")
    outcome = models.CharField(max_length=32)

    def __str__(self) -> str:
        return f"{self.outcome} for turn {self.turn_id}"
