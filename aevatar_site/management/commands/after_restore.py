from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from aevatar_site.backups import folders, lost_changes, recovery
from aevatar_site.serving.migration import migrate
from connected_services.execution import restored as restored_calls
from workflows import restored as restored_workflows

RELEASES = {"writes": restored_calls.stop_asking, "grants": restored_workflows.trust_grants}


class Command(BaseCommand):
    help = "Hold, list and release what a restore has put in doubt."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_action = parser.add_subparsers(dest="action", required=True).add_parser
        recovery.add_options(add_action("hold", help="After restoring by your own means."))
        add_action("status", help="List what is still held.")
        compare = add_action("compare", help="List what was forgotten, and revoke grants again.")
        compare.add_argument("export", type=Path, metavar="EXPORT", help="a later audit export")
        compare.add_argument("--key", type=Path, metavar="KEYFILE", help="if the key has changed")
        release = add_action("release", help="Stop asking about agents' writes, or trust grants.")
        release.add_argument("what", choices=RELEASES)

    def handle(self, action: str, **options: Any) -> None:
        with folders.as_command_error("use the database"):
            match action:
                case "hold":
                    migrate()
                    recovery.finish(options)
                case "release":
                    RELEASES[options["what"]]()
                case "compare":
                    self._compare(options["export"], options["key"])
                    return
            recovery.require_finished()
            self.stdout.write(recovery.status())

    def _compare(self, export: Path, key_file: Path | None) -> None:
        changes = lost_changes.changes_in(export, key_file)
        self.stdout.write(f"Changes in the export that this database lacks: {len(changes)}")
        for row in changes:
            self.stdout.write(f"  {lost_changes.describe(row)}")
        revokers = {
            row["grant_id"]: row["owner"]
            for row in changes
            if row["event"] == "revoked" and "grant_id" in row
        }
        self.stdout.write(f"Grants revoked again: {restored_workflows.revoke_again(revokers)}")
