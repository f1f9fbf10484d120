from django.db import models


class AuditEvent(models.Model):
    """Who, which service, which digest, which outcome. Database triggers keep it append-only."""

    created_at = models.DateTimeField("time", auto_now_add=True)
    event = models.CharField(max_length=32)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255, blank=True)
    # The person who decided, cancelled, resolved or edited.
    actor = models.CharField(max_length=255, blank=True)
    # The tool that was called, or the record that was edited.
    target = models.CharField(max_length=128, blank=True)
    call_id = models.UUIDField(null=True, blank=True, db_index=True)
    user_service_id = models.CharField(max_length=255, blank=True)
    service_slug = models.CharField(max_length=255, blank=True)
    method = models.CharField(max_length=8, blank=True)
    digest = models.CharField(max_length=96, blank=True)
    outcome = models.CharField(max_length=32, blank=True)
    effect = models.CharField(max_length=32, blank=True)
    code = models.CharField(max_length=96, blank=True)
    # A new column must be null in the rows that exist: their seals cover every field that is set.
    grant_id = models.UUIDField("grant", null=True, blank=True)
    run_id = models.UUIDField("run", null=True, blank=True)
    approval_id = models.UUIDField("approval", null=True, blank=True)
    attempt = models.PositiveIntegerField(null=True, blank=True)
    http_status = models.PositiveSmallIntegerField("HTTP status", null=True, blank=True)
    # The method does not say: a GET can be declared a write, and a POST a read.
    is_read = models.BooleanField("only reads", null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["owner", "-created_at"])]

    def __str__(self) -> str:
        return f"{self.event} at {self.created_at:%Y-%m-%d %H:%M:%S}"
