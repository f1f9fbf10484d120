"""The audit trail and its hash chain. Write them through `audit` and `audit_chain`."""

from django.db import models


class AuditEvent(models.Model):
    """One row of the audit trail. Database triggers keep the table append-only."""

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
    # A rule, profile or approver on either side of an edit: the text of each field that is set.
    before = models.JSONField(null=True, blank=True)
    after = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["owner", "-created_at"])]

    def __str__(self) -> str:
        return f"{self.event} at {self.created_at:%Y-%m-%d %H:%M:%S}"


class AuditSeal(models.Model):
    """One link of the chain. Database triggers keep it append-only."""

    # Of two schedulers that would add the same link, the key lets one through.
    number = models.PositiveBigIntegerField(primary_key=True)
    # The signed line, as it is exported.
    line = models.TextField()
    # Every event up to this id is in the chain, or in a gap.
    highest_id = models.PositiveBigIntegerField()
    # The times of its events, by which a period finds its seals.
    earliest_at = models.DateTimeField()
    latest_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Seal {self.number}"


class AuditGap(models.Model):
    """A range of ids that sealing skipped: their transactions rolled back or have yet to commit."""

    first_id = models.PositiveBigIntegerField(primary_key=True)
    last_id = models.PositiveBigIntegerField()
    noticed_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Ids {self.first_id} to {self.last_id}"


class AuditKey(models.Model):
    """An encrypted signing key. The one with the highest number signs."""

    number = models.PositiveIntegerField(primary_key=True)
    ciphertext = models.TextField()

    def __str__(self) -> str:
        return f"Audit key {self.number}"
