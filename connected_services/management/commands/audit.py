import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from connected_services.audit_chain import files, keys, verify_command
from connected_services.audit_chain.export import export


class Command(BaseCommand):
    help = "Export the audit trail as a signed hash chain, and check such an export."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_action = parser.add_subparsers(dest="action", required=True).add_parser
        period = add_action("export", help="Seal what is pending, and print JSON Lines.")
        period.add_argument("--since", type=_moment, metavar="TIME", help="from this time on")
        period.add_argument("--until", type=_moment, metavar="TIME", help="before this time")
        add_action("public-key", help="Print the public keys, newest first.")
        add_action("rotate-key", help="Sign with a new key from now on.")
        verify_command.add_arguments(add_action("verify", help=verify_command.SUMMARY))

    def handle(self, action: str, **options: Any) -> None:
        try:
            match action:
                case "export":
                    self._export(options["since"], options["until"])
                case "public-key":
                    self.stdout.write(files.key_file(keys.public_keys()))
                case "rotate-key":
                    self.stdout.write(f"Key {keys.rotate()} signs from now on.")
                    self.stdout.write("Give auditors what `aevatar audit public-key` prints now.")
                case "verify":
                    sys.exit(verify_command.run(options["file"], options["key"], options["head"]))
        except DatabaseError as error:
            reason = str(error).partition("\n")[0]
            raise CommandError(
                f"Cannot use the audit trail: {reason}. Give this command the gateway's "
                "AEVATAR_DATA_DIR or DATABASE_URL, after `aevatar serve` has migrated it."
            ) from error

    def _export(self, since: datetime | None, until: datetime | None) -> None:
        if since and until and since >= until:
            raise CommandError("--since must be earlier than --until, which is not included.")
        try:
            for line in export(since, until):
                self.stdout.write(line)
            self.stdout.flush()
        except BrokenPipeError:
            # As any filter ends when `head` has read enough.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.raise_signal(signal.SIGPIPE)
        except OSError as error:
            raise CommandError(f"The export is incomplete: {error.strerror}.") from error


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError("write a time as 2026-01-31 or 2026-01-31T09:00+01:00") from None
