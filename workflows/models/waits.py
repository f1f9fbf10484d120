import uuid

from django.db import models

from workflows.models.runs import Pause, Run, StepRun


class Outcome(models.TextChoices):
    ANSWERED = "answered"
    DECLINED = "declined"


class Question(models.Model):
    """The answer or signal that one try of a step waits for. Its texts are in the vault."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    step = models.ForeignKey(StepRun, models.CASCADE, related_name="questions", db_index=False)
    tries = models.PositiveIntegerField()
    kind = models.CharField(max_length=32, choices=Pause)
    # Of the signal, or of the variable that an input is stored as.
    name = models.CharField(max_length=255, blank=True)
    prompt_ref = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    answer_ref = models.CharField(max_length=32, blank=True)
    answered_by = models.CharField(max_length=255, blank=True)

    class Meta:
        ordering = ["step", "tries"]
        constraints = [models.UniqueConstraint(fields=["step", "tries"], name="one_question")]

    def __str__(self) -> str:
        return f"Question of {self.step}"


class EarlySignal(models.Model):
    """A signal that came before any step waited for it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="early_signals")
    name = models.CharField(max_length=255)
    # Empty if any step may take it.
    step_label = models.TextField(blank=True)
    payload_ref = models.CharField(max_length=32)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class RunEvent(models.Model):
    """An event that a `checkpoint` or an `emit` step recorded."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    step = models.ForeignKey(StepRun, models.CASCADE, related_name="+")
    name_ref = models.CharField(max_length=32)
    # Empty for a checkpoint.
    payload_ref = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Event of {self.step}"
