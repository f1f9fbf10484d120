import uuid
from typing import ClassVar

from django.db import models


class KeyState(models.TextChoices):
    # Recorded before NyxID is asked, so that no key can exist without a row.
    MINTING = "minting"
    ACTIVE = "active"
    REVOCATION_PENDING = "revocation_pending"
    # Revoked, expired, or never made.
    ENDED = "ended"


class MintedKey(models.Model):
    """A NyxID key that the gateway made in a person's name. Its secret is in the vault."""

    # What the key is for, such as "schedule". It is part of the key's names.
    purpose: ClassVar[str]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    service_ids = models.JSONField()
    owner = models.CharField(max_length=255, db_index=True)
    # Empty if NyxID's answer was lost. The key is then found by its name.
    nyxid_id = models.CharField(max_length=255, blank=True)
    state = models.CharField(max_length=24, choices=KeyState, default=KeyState.MINTING)
    # When a sweep next looks at it: to warn of its expiry, to end it or to revoke it.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """Its name in NyxID."""
        return f"Aevatar Connect {self.purpose} {self.pk}"

    @classmethod
    def vault_name(cls, key_id: uuid.UUID) -> str:
        return f"{cls.purpose}-key:{key_id}"
