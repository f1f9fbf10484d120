"""Use `connected_services.audit_chain`, not these tables."""

from django.db import models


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
    """Ids that sealing passed over. Their transactions were rolled back, or have yet to commit."""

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
