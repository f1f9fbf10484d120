"""What a restored database must not do by itself: it has forgotten all that followed its backup."""

from datetime import timedelta

from django.core.management import CommandError
from django.db import transaction

from connected_services import audit
from connected_services.execution import restored as restored_calls
from connected_services.models import Continuity, SignIn
from connected_services.sign_in import tokens
from conversations import restored as restored_conversations
from workflows import restored as restored_workflows


def require_finished() -> None:
    if not Continuity.objects.exists():
        raise CommandError(
            "This database is a copy from a backup, and what it has queued may have been sent "
            "since. Run `aevatar after_restore hold` first."
        )


@transaction.atomic
def hold(ask_for: timedelta, backup: str = "") -> None:
    audit.record_maintenance("restored", backup, outcome="held")
    restored_workflows.hold()
    restored_calls.hold(ask_for)
    restored_conversations.end_open_work()
    # Their people may have signed out, and their refresh tokens may have been used up.
    for sign_in_id in list(SignIn.objects.values_list("pk", flat=True)):
        tokens.drop(sign_in_id)
    Continuity.objects.get_or_create(pk=1)


@transaction.atomic
def carry_on(backup: str = "") -> None:
    """For a gateway that was stopped before its backup, and has not run since."""
    audit.record_maintenance("restored", backup, outcome="nothing_since")
    Continuity.objects.get_or_create(pk=1)


def status() -> str:
    calls, schedules = restored_calls.in_doubt(), restored_workflows.paused_schedules()
    until = restored_calls.asks_until()
    asking = f"until {until:%Y-%m-%d %H:%M} UTC" if until else "no"
    return "\n".join(
        [
            f"Writes that their owners must resolve, under Needs attention: {len(calls)}",
            *(f"  {c.pk}  {c.method} {c.service_slug}  owner {c.owner}" for c in calls),
            f"Schedules that their creators must enable again: {len(schedules)}",
            *(f"  {each.schedule_id}  creator {each.creator}" for each in schedules),
            f"Runs that ask before each write: {restored_workflows.open_runs().count()}",
            "Workflows that ask before each write, until bound again or released: "
            f"{restored_workflows.with_restored_binding().count()}",
            f"Every new write by an agent is asked about: {asking}",
        ]
    )
