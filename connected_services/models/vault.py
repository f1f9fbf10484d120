from django.db import models


class VaultEntry(models.Model):
    """Encrypted bytes. Use `connected_services.vault`, not this table."""

    name = models.CharField(max_length=128, primary_key=True)
    ciphertext = models.TextField()
    # Null while unresolved work depends on the entry.
    expires_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.name
