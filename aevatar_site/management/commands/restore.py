from argparse import ArgumentParser
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from aevatar_site.backups import folders, recovery, secrets
from aevatar_site.serving.migration import migrate
from connected_services.execution import restored


class Command(BaseCommand):
    help = "Load a backup into an empty database, and hold whatever may have been sent since."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")
        recovery.add_options(parser)
        parser.add_argument(
            "--secrets-lost",
            action="store_true",
            help="go on with another SECRET_KEY or VAULT_KEYS than the backup's",
        )

    def handle(self, folder: Path, secrets_lost: bool, **options: Any) -> None:
        with folders.as_command_error("restore"):
            contents = folders.restore(folder, secrets_may_be_lost=secrets_lost)
            migrate()
            if secrets.has_lost_secret_key(contents):
                restored.guard_writes_after_key_change(timedelta(hours=options["ask_hours"]))
            recovery.finish(options, f"backup of {contents.taken_at}")
            self.stdout.write(f"Restored the gateway as of {contents.taken_at}.")
            self.stdout.write(recovery.status())
