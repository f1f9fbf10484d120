from django.db import models
from django.db.models import F
from django.utils import timezone

from approvals.models.approval import Approval


class StandingQuerySet(models.QuerySet["StandingApproval"]):
    def in_force(self) -> "StandingQuerySet":
        """Return those that still hold for the calls that have used them."""
        return self.filter(expires_at__gt=timezone.now(), withdrawn_at=None)

    def active(self) -> "StandingQuerySet":
        return self.in_force().filter(used__lt=F("calls"))


class StandingApproval(models.Model):
    """An approval that also covers later calls of the same operation, by the same agent."""

    approval = models.OneToOneField(
        Approval, models.CASCADE, primary_key=True, related_name="standing"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(db_index=True)
    calls = models.PositiveIntegerField()
    used = models.PositiveIntegerField(default=0)
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    # Empty if a restore withdrew it.
    withdrawn_by = models.CharField(max_length=255, blank=True)

    objects = StandingQuerySet.as_manager()

    class Meta:
        ordering = ["expires_at"]

    def __str__(self) -> str:
        return f"{self.approval.operation_words} on {self.approval.account}"

    @property
    def status(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        if self.used >= self.calls:
            return "used_up"
        return "active" if self.expires_at > timezone.now() else "expired"


class StandingUse(models.Model):
    """A call counts once, however often it is tried."""

    standing = models.ForeignKey(StandingApproval, models.CASCADE, related_name="uses")
    call_id = models.UUIDField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["call_id", "standing"], name="one_use_each")]

    def __str__(self) -> str:
        return str(self.call_id)
