import uuid

from django.db import models

from approvals.models.approval import Approval


class Delivery(models.Model):
    """One message on its way to one destination. It is deleted once sent or given up."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # A channel's key. Its address stays in the settings, since it may hold a secret.
    channel = models.CharField(max_length=96)
    # For an email, the person's NyxID subject.
    recipient = models.CharField(max_length=255, blank=True)
    # Set if the message asks for this approval, and so is pointless once it has closed.
    asks_for = models.ForeignKey(Approval, models.CASCADE, null=True, blank=True, related_name="+")
    # The webhook's body. Its `url` is the page that every channel links to.
    event = models.JSONField()
    title = models.TextField(blank=True)
    text = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"{self.event['type']} for {self.url}"

    @property
    def url(self) -> str:
        return str(self.event["url"])
