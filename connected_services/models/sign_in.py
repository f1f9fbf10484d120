import uuid

from django.db import models


class SignIn(models.Model):
    """One browser's sign-in. Its tokens are in the vault; this row holds their refresh lease."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    subject = models.CharField(max_length=255)
    expires_at = models.DateTimeField(db_index=True)
    # Every refresh raises the version, so an update from an older one changes nothing.
    version = models.PositiveIntegerField(default=0)
    # Until then, one request has the sole right to refresh.
    leased_until = models.DateTimeField(null=True, blank=True)
    # Until then, NyxID counts as down and nobody waits for it.
    paused_until = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Sign-in of {self.subject}"
