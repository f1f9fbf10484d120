"""Finishing a restore: pausing the work that may already have been done since the backup."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from aevatar_site.limits import DEFAULT_ASK_HOURS
from connected_services import audit
from connected_services.agents import pausing
from connected_services.execution import restored as restored_calls
from connected_services.models import Continuity, SignIn
from console.sign_in import tokens
from conversations import restored as restored_conversations
from host_sign_in import grants as host_grants
from workflows import restored as restored_workflows

MAX_ASK_HOURS = 24 * 365


def require_finished() -> None:
    if not Continuity.objects.exists():
        raise CommandError(
            "This database is a copy from a backup, and what it has queued may have been sent "
            "since. Run `aevatar after_restore hold` first."
        )


@transaction.atomic
def pause_work(ask_for: timedelta, backup: str = "") -> None:
    audit.record_maintenance("restored", backup, outcome="held")
    restored_workflows.guard_writes()
    restored_calls.guard_writes(ask_for)
    restored_conversations.end_open_work()
    pausing.pause_after_restore()
    host_grants.end_after_restore()
    # Their people may have signed out, and their refresh tokens may have been used up.
    for sign_in_id in list(SignIn.objects.values_list("pk", flat=True)):
        tokens.drop(sign_in_id)
    Continuity.objects.get_or_create(pk=1)


@transaction.atomic
def finish_without_pausing(backup: str = "") -> None:
    """Finish a restore without pausing anything, when nothing has run since the backup."""
    audit.record_maintenance("restored", backup, outcome="nothing_since")
    Continuity.objects.get_or_create(pk=1)


def status() -> str:
    calls, schedules = restored_calls.in_doubt(), restored_workflows.paused_schedules()
    triggers, until = restored_workflows.paused_triggers(), restored_calls.asks_until()
    asking = f"until {until:%Y-%m-%d %H:%M} UTC" if until else "no"
    return "\n".join(
        [
            f"Writes that their owners must resolve, under Needs attention: {len(calls)}",
            *(f"  {c.pk}  {c.method} {c.service_slug}  owner {c.owner}" for c in calls),
            f"Schedules that their creators must enable again: {len(schedules)}",
            *(f"  {each.schedule_id}  creator {each.creator}" for each in schedules),
            f"Triggers that their creators must enable again: {len(triggers)}",
            *(f"  {each.public_id}  creator {each.creator}" for each in triggers),
            f"Runs that ask before each write: {restored_workflows.open_runs().count()}",
            "Workflows that ask before each write, until bound again or released: "
            f"{restored_workflows.with_restored_binding().count()}",
            f"Every new write by an agent is asked about: {asking}",
        ]
    )


def add_options(parser: ArgumentParser) -> None:
    """Add the options that `restore` and `after_restore hold` share, which `finish` reads."""
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--ask-hours",
        type=_hours,
        default=DEFAULT_ASK_HOURS,
        metavar="N",
        help="for how long a person is asked about agents' writes (default: %(default)s)",
    )
    add(
        "--nothing-since",
        action="store_true",
        help="hold nothing: the gateway was stopped before the backup, and has not run since",
    )


def finish(options: dict[str, Any], backup: str = "") -> None:
    if options["nothing_since"]:
        finish_without_pausing(backup)
    else:
        pause_work(timedelta(hours=options["ask_hours"]), backup)


def _hours(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_ASK_HOURS:
        raise ArgumentTypeError(f"give a whole number from 0 to {MAX_ASK_HOURS}")
    return int(text)
