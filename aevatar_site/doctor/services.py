"""Checks of the gateway's own parts: database, broker, worker and scheduler."""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import unquote, urlsplit

import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from kombu.exceptions import OperationalError
from redis import RedisError

from aevatar_site.celery import app
from aevatar_site.doctor.report import Finding, fix, ok, redact, warn
from aevatar_site.models import HEARTBEAT_LIFETIME, SchedulerHeartbeat, WorkerHeartbeat
from aevatar_site.serving import shared_secrets
from connected_services import limits, vault
from connected_services.audit_chain import keys as audit_keys
from connected_services.models import AuditKey, Call, Continuity, VaultEntry
from connected_services.models.call import UNDER_WAY, Status
from foundation.text import one_line

_STUCK_AFTER = timedelta(minutes=2)
_SAMPLED_SECRETS = 20
_SAME_SETTINGS = "If it is running, run this with the same environment and folder that it has."


def check_database() -> Iterator[Finding]:
    is_postgresql = connection.vendor == "postgresql"
    try:
        if is_postgresql:
            # The pool would wait, and then not say why.
            psycopg.connect(**connection.get_connection_params()).close()
        executor = MigrationExecutor(connection)
    except (Error, psycopg.Error) as error:
        advice = (
            "Check that PostgreSQL is running, and DATABASE_URL's host, port, name and password."
            if is_postgresql
            else "Check AEVATAR_DATA_DIR and the file's permissions, or restore a backup."
        )
        yield fix(f"{connection.display_name} cannot be used: {_reason(error)}", advice)
        return
    version = ".".join(map(str, connection.get_database_version()))
    yield ok(f"{connection.display_name} {version} answers.")

    loader = executor.loader
    if not loader.applied_migrations:
        yield fix(
            "The database is empty.",
            f"Run `aevatar migrate`, or start `aevatar serve`. {_SAME_SETTINGS}",
        )
    elif unknown := loader.applied_migrations.keys() - loader.disk_migrations.keys():
        yield fix(
            f"A newer version has migrated this database ({'.'.join(max(unknown))}).",
            "Install that version here too.",
        )
    elif plan := executor.migration_plan(loader.graph.leaf_nodes()):
        yield fix(
            f"Migrations not yet applied: {len(plan)}, beginning with {plan[0][0]}.",
            "Run `aevatar migrate`, or restart `aevatar serve`.",
        )
    else:
        yield ok("Every migration is applied.")


def check_stored_data() -> Iterator[Finding]:
    if not Continuity.objects.exists():
        yield fix(
            "This database is a copy from a backup, and the restore is not finished.",
            "Run `aevatar after_restore hold`.",
        )
    for name, harm in shared_secrets.differences().items():
        yield fix(
            f"{name} differs from that of the last host to start, so {harm}.",
            f"Give every host the same {name}, and restart them.",
        )
    newest = VaultEntry.objects.filter(expires_at__gt=timezone.now()).order_by("-expires_at")
    try:
        opened = vault.get_all(list(newest.values_list("name", flat=True)[:_SAMPLED_SECRETS]))
    except vault.VaultKeyMissing:
        yield fix(
            "No key in VAULT_KEYS opens what the vault holds.",
            "Give every host the same VAULT_KEYS. Keep an old key listed until "
            "`aevatar rotate_vault` has run.",
        )
    else:
        yield ok("VAULT_KEYS opens the vault." if opened else "The vault holds nothing to try.")
    if AuditKey.objects.exists():
        try:
            audit_keys.signing_key()
        except ImproperlyConfigured as error:
            yield fix("This host cannot seal the audit trail.", str(error))


def check_broker() -> Iterator[Finding]:
    is_redis = settings.CELERY_BROKER_URL.startswith("redis")
    name = "Redis" if is_redis else "The embedded broker"
    try:
        with app.connection_for_write() as link:
            link.ensure_connection(max_retries=0)
    except (OperationalError, OSError, RedisError) as error:
        advice = "that Redis is running, and BROKER_URL" if is_redis else "AEVATAR_DATA_DIR"
        yield fix(f"{name} cannot be used: {_reason(error)}", f"Check {advice}.")
        return
    yield ok(f"{name} answers.")
    if connection.vendor == "postgresql" and not is_redis:
        yield warn(
            "The embedded broker reaches only workers that share this data folder.",
            "Set BROKER_URL before you add a second host.",
        )


def check_processes() -> Iterator[Finding]:
    for role, beats, consequence in (
        ("worker", WorkerHeartbeat, "no write is sent"),
        ("scheduler", SchedulerHeartbeat, "nothing expires, recovers or runs on a schedule"),
    ):
        if count := beats.objects.live().count():
            yield ok(f"{count} {role}{' is' if count == 1 else 's are'} running.")
        else:
            yield fix(
                f"No {role} has been seen for {HEARTBEAT_LIFETIME.seconds} s, so {consequence}.",
                f"Start `aevatar serve`, or `aevatar serve --only {role}`. {_SAME_SETTINGS}",
            )
    queued = Call.objects.filter(UNDER_WAY, status=Status.PENDING, setbacks=0)
    if stuck := queued.filter(queued_at__lt=timezone.now() - _STUCK_AFTER).count():
        yield warn(
            f"Calls that no worker has taken in {_STUCK_AFTER.seconds} s: {stuck}.",
            "Give every process the same BROKER_URL and AEVATAR_BROKER_PREFIX, or add a worker.",
        )


def _reason(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    reason = redact(reason, connection.settings_dict["PASSWORD"])
    reason = redact(reason, unquote(urlsplit(settings.CELERY_BROKER_URL).password or ""))
    return one_line(reason, limits.MESSAGE_CHARS)
