import uuid

from django.db import models

from workflows.language.limits import NAME_CHARS
from workflows.models.drafts import Workflow


class State(models.Model):
    """What one workflow remembers between the runs of one person, or of one of their agents."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="states", db_index=False)
    owner = models.CharField(max_length=255)
    # Empty for the owner's own runs and their unattended ones, whose keys come and go.
    agent = models.CharField(max_length=255, blank=True)
    last_success_at = models.DateTimeField(null=True, blank=True)
    # Raised by each run that changes a value, and by a reset.
    version = models.PositiveBigIntegerField(default=0)
    # The version that the last reset gave it.
    reset_version = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["agent"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "owner", "agent"], name="one_state")
        ]

    def __str__(self) -> str:
        return f"State of {self.workflow}"


class StateValue(models.Model):
    """One `state.NAME`. Its content is in the vault."""

    state = models.ForeignKey(State, models.CASCADE, related_name="entries", db_index=False)
    name = models.CharField(max_length=NAME_CHARS)
    # The state's version once this was set, and the run that set it.
    version = models.PositiveBigIntegerField()
    run_id = models.UUIDField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["state", "name"], name="one_state_value")]

    def __str__(self) -> str:
        return self.name
