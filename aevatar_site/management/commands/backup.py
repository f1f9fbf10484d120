from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from aevatar_site.backups import folders, secrets


class Command(BaseCommand):
    help = "Copy the database, the stored files and the generated secrets into a new folder."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")
        parser.add_argument(
            "--without-secrets", action="store_true", help="leave out the generated secrets"
        )

    def handle(self, folder: Path, without_secrets: bool, **options: Any) -> None:
        with folders.as_command_error("back up"):
            contents = folders.back_up(folder, with_secrets=not without_secrets)
        self.stdout.write(f"Backed up the gateway as of {contents.taken_at} to {folder}.")
        if absent := secrets.missing_from(folder):
            self.stdout.write(f"A restore also needs {' and '.join(absent)}, which it leaves out.")
        if "VAULT_KEYS" not in absent:
            self.stdout.write("It holds the key to the credentials in it. Keep it secret.")
