"""Move services' error messages from a plain column to the vault, and mark their refusals."""

from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def mark_refusals(apps: Any, schema_editor: Any) -> None:
    from_service = Q(error_message_untrusted=True) | Q(
        error_message__startswith="The service answered "
    )
    apps.get_model("connected_services", "Call").objects.filter(
        from_service, status="error", effect="not_applied"
    ).exclude(mode="management").update(service_refused=True)


def move_messages(apps: Any, schema_editor: Any) -> None:
    quoting = apps.get_model("connected_services", "Call").objects.filter(
        error_message_untrusted=True
    )
    entries = apps.get_model("connected_services", "VaultEntry").objects
    cipher, retention = Fernet(settings.VAULT_KEYS[0]), settings.PAYLOAD_RETENTION
    still_kept = quoting.filter(Q(status="uncertain") | Q(ended_at__gt=timezone.now() - retention))
    for call in still_kept.only("status", "ended_at", "error_message").iterator():
        entries.create(
            name=f"call:{call.pk}:message",
            ciphertext=cipher.encrypt(call.error_message.encode()).decode(),
            expires_at=None if call.status == "uncertain" else call.ended_at + retention,
        )
    quoting.update(error_message="")


class Migration(migrations.Migration):
    dependencies = [("connected_services", "0016_refusals_and_key_changes")]

    operations = [migrations.RunPython(mark_refusals), migrations.RunPython(move_messages)]
