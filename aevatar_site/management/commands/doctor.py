import os
import sys
from getpass import getpass
from typing import Any, NoReturn

from django.core.management import BaseCommand, CommandParser

from aevatar_site.doctor import configuration, credential, model, notifications, services
from aevatar_site.doctor.deployment import Deployment
from aevatar_site.doctor.report import CREDENTIAL_VARIABLE, Report, note


class Command(BaseCommand):
    help = (
        "Check the settings, database, broker, worker, scheduler, NyxID and the model, and say "
        "what to fix. "
        f"A NyxID credential is read from {CREDENTIAL_VARIABLE}, or asked for."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--no-input", action="store_true", help="Never ask for a credential.")
        parser.add_argument("--no-model", action="store_true", help="Send the model no request.")
        parser.error = _refuse_arguments  # type: ignore[method-assign]

    def handle(self, *, no_input: bool, no_model: bool, **options: Any) -> None:
        report = Report(self.stdout.write)
        report.section("Settings", configuration.check())
        has_database = report.section("Database", services.check_database())
        if has_database:
            report.section("Stored data", services.check_stored_data())
        report.section("Broker", services.check_broker())
        unseen = [note("Not checked: they report through the database.")]
        report.section(
            "Worker and scheduler", services.check_processes() if has_database else unseen
        )
        report.section("Notifications", notifications.check())

        nyxid = Deployment()
        report.section("NyxID", nyxid.check())
        report.section("Sign-in", nyxid.check_sign_in())
        working_secret = ""
        if nyxid.discovery is None:
            text = "Not checked: none is sent until NYXID_URL answers as NyxID does."
            report.section("Credential", [note(text)])
        elif secret := credential.cleaned(_given_credential(may_ask=not no_input)):
            report.hide(secret)
            if report.section("Credential", credential.check(secret)):
                working_secret = secret
        else:
            advice = f"To see what NyxID offers one, put a key or token in {CREDENTIAL_VARIABLE}."
            report.section("Credential", [note("None was given.", advice)])
        skipped = [note("Not checked, because of --no-model.")]
        report.section("Model", skipped if no_model else model.check(working_secret))
        if status := report.summarize():
            sys.exit(status)


def _given_credential(*, may_ask: bool) -> str:
    given = os.environ.get(CREDENTIAL_VARIABLE, "")
    if given.strip() or not (may_ask and sys.stdin.isatty()):
        return given
    try:
        return getpass("A NyxID key or token to check (not shown; Enter skips): ")
    except EOFError:
        return ""


def _refuse_arguments(message: str) -> NoReturn:
    # argparse's own error would print the argument, which may be a credential.
    print(
        "aevatar doctor: that is not one of its options; see --help. A credential is never an "
        f"argument, where others could read it: set {CREDENTIAL_VARIABLE}, or wait to be asked.",
        file=sys.stderr,
    )
    sys.exit(2)
