import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from connected_services import limits
from connected_services.models.minted_key import MintedKey

# Starts the caller id of an agent that was made here.
MANAGED = "agent:"
# These start the ids of schedules and triggers. Each keeps its id when its key is renewed.
UNATTENDED = ("schedule:", "trigger:")
# These ids belong to one owner. Others, such as an OAuth client's, are the same for every owner.
ONE_OWNERS = (MANAGED, "key:", "channel:", *UNATTENDED)
# By the kind of caller, which is the start of its id.
DEFAULT_NAMES = {
    "agent": "Agent {:.8}",
    "key": "Agent Key {:.8}",
    "client": "App {}",
    "relay": "Channel bot {}",
    "channel": "Linked chat with bot {:.8}",
    "schedule": "Schedule {:.8}",
    "trigger": "Trigger {:.8}",
    "service-account": "Service account",
    "first-party": "The owner's own token",
    "browser": "The owner's browser",
}


class AgentKey(MintedKey):
    purpose = "agent"

    class Meta:
        ordering = ["created_at"]


class AgentQuerySet(models.QuerySet["Agent"]):
    def live(self) -> "AgentQuerySet":
        return self.filter(deleted_at=None)

    def managed(self) -> "AgentQuerySet":
        return self.filter(key__isnull=False)


class Agent(models.Model):
    """A caller that a person can name and pause.

    A managed agent was made here: it holds a token of this gateway's, and the gateway holds its
    NyxID key. Any other caller gets a row when it is first seen. A deleted agent's row stays,
    because its calls show its name.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.CharField(max_length=255)
    # Its id in calls, rules and the audit trail.
    caller = models.CharField(max_length=255)
    name = models.CharField(max_length=limits.AGENT_NAME_CHARS, blank=True)
    key = models.OneToOneField(AgentKey, models.PROTECT, null=True, blank=True)
    # It is a schedule or a trigger, whose key only the gateway holds.
    is_unattended = models.BooleanField(default=False, db_default=False)
    token_digest = models.CharField(max_length=64, null=True, blank=True, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    paused_at = models.DateTimeField(null=True, blank=True)
    # It was paused only because all were, and is resumed with them.
    paused_with_all = models.BooleanField(default=False)
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = AgentQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(fields=["caller", "owner"], name="one_agent_per_caller"),
            models.UniqueConstraint(
                "owner",
                Lower("name"),
                condition=Q(deleted_at=None) & ~Q(name=""),
                name="one_agent_per_name",
            ),
        ]

    def __str__(self) -> str:
        return self.name or default_name(self.caller)

    def get_absolute_url(self) -> str:
        return reverse("admin:connected_services_agent_change", args=[self.pk])

    @property
    def is_managed(self) -> bool:
        return self.key_id is not None

    @property
    def reaches_nyxid(self) -> bool:
        """Whether it holds a NyxID credential, with which it can go round the rules and a pause."""
        return not (self.is_unattended or self.caller.startswith((MANAGED, "channel:")))

    @property
    def status(self) -> str:
        if self.key and self.key.expires_at <= timezone.now():
            return "expired"
        return "paused" if self.paused_at else "active"


class OwnerPause(models.Model):
    """An owner has paused all agents. It holds their schedules too, and callers not yet seen."""

    owner = models.CharField(max_length=255, primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.owner} since {self.created_at:%Y-%m-%d %H:%M} UTC"


def default_name(caller: str) -> str:
    """Return what a caller is called until a person names it."""
    kind, _, name = caller.partition(":")
    return DEFAULT_NAMES[kind].format(name) if kind in DEFAULT_NAMES else caller
