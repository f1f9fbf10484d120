"""Dumping a consistent snapshot of the database, and loading one into an empty database.

A copy lacks the `Continuity` row, so however it is loaded, `serve` knows that it is one.
"""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management import CommandError
from django.db import connection

from connected_services.models import Continuity

FILE_NAMES = {"sqlite": "database.sqlite3", "postgresql": "database.pgdump"}
_CONTINUITY = Continuity._meta.db_table


def dump(folder: Path) -> None:
    path = folder / FILE_NAMES[connection.vendor]
    path.touch(mode=0o600)
    if connection.vendor == "postgresql":
        _run("pg_dump", "--format=custom", f"--exclude-table-data={_CONTINUITY}", f"--file={path}")
        return
    with _sqlite(connection.settings_dict["NAME"]) as live, _sqlite(path) as copy:
        live.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        # Before an upgrade, the database may be older than that table.
        if _CONTINUITY in connection.introspection.table_names():
            copy.execute(f"DELETE FROM {_CONTINUITY}")


def load(folder: Path) -> None:
    """Load the dump in `folder`, in one transaction."""
    path = folder / FILE_NAMES[connection.vendor]
    connection.close()
    if connection.vendor == "postgresql":
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))
        return
    with _sqlite(path) as copy, _sqlite(connection.settings_dict["NAME"]) as live:
        copy.backup(live)


@contextmanager
def _sqlite(path: Path | str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        yield database


def _run(program: str, *arguments: str) -> None:
    # What `dbshell` gives psql. The password travels in the environment, where `ps` cannot see it.
    psql, variables = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    _, *server, name = psql
    try:
        result = subprocess.run(
            [program, *server, "--no-password", f"--dbname={name}", *arguments],
            env={**os.environ, **(variables or {})},
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        message = f"{program} is not on PATH. Install PostgreSQL's client programs."
        raise CommandError(message) from None
    if result.returncode:
        raise CommandError(f"{program} failed: {result.stderr.strip()}")
