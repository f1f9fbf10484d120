"""Migrate the database and check this host's secrets against it, one process at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection

from aevatar_site.serving import shared_secrets
from connected_services.audit_chain import keys as audit_keys

ADVISORY_LOCK_ID = int.from_bytes(b"aevatar")


def migrate() -> None:
    lock = _advisory_lock if connection.vendor == "postgresql" else _file_lock
    try:
        with lock():
            # First, because a migration may encrypt.
            shared_secrets.refuse_generated()
            call_command("migrate", interactive=False, verbosity=0)
            shared_secrets.check()
            # Or a command run without this host's VAULT_KEYS could be the first to make one.
            audit_keys.newest()
    except (DatabaseError, psycopg.Error) as error:
        reason = str(error).partition("\n")[0]
        source = "DATABASE_URL" if connection.vendor == "postgresql" else "AEVATAR_DATA_DIR"
        raise CommandError(f"Cannot migrate the database (check {source}): {reason}") from error
    finally:
        connection.close()


@contextmanager
def _advisory_lock() -> Iterator[None]:
    # Outside the pool: closing it frees the lock, and a refusal comes at once, with its reason.
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK_ID])
        yield


@contextmanager
def _file_lock() -> Iterator[None]:
    folder = os.open(settings.DATA_DIR, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
