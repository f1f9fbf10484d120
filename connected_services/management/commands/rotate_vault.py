from typing import Any

from django.core.management import BaseCommand, CommandError

from connected_services import vault
from connected_services.audit_chain import keys as audit_keys


class Command(BaseCommand):
    help = "Encrypt the vault again under the first of VAULT_KEYS, so the others can be removed."

    def handle(self, *args: Any, **options: Any) -> None:
        rotated, unreadable = vault.rotate()
        audit_keys.reencrypt()
        self.stdout.write(f"Encrypted {rotated} entries under the first key.")
        if unreadable:
            raise CommandError(
                f"No key in VAULT_KEYS opens {len(unreadable)} entries. "
                "They are untouched: add the key that wrote them and run this again."
            )
