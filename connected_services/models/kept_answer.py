from django.db import models


class KeptAnswer(models.Model):
    """The room that a read's answer takes in the vault. Use `execution.kept_answers`."""

    call_id = models.UUIDField(primary_key=True)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    read_at = models.DateTimeField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["owner", "caller"])]

    def __str__(self) -> str:
        return f"The answer to {self.call_id}"
