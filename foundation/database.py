"""Detects database outages, retries through them, and manages the thread's connection."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from django.db import Error, connection

from foundation import limits

Result = TypeVar("Result")

# PostgreSQL's states for a broken connection, a server that is stopping or starting, a full disk
# and too many connections.
_OUTAGE_STATES = ("08", "57P", "53100", "53300")
# A full disk shows as any of the last three, depending on which file could not grow.
_OUTAGE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
)
_PRIMARY_CODE = 0xFF


class Outage(Exception):
    """The database is unreachable, locked or full. The statement may or may not have run."""


def release_connection() -> None:
    """Return a pooled connection before a long wait, since threads far outnumber connections."""
    if getattr(connection, "pool", None) and not connection.in_atomic_block:
        connection.close()


def lock(name: str) -> None:
    """Take a named lock until the transaction ends, where there is no row to lock."""
    # On SQLite a transaction already holds the one write lock.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


@contextmanager
def without_flushing() -> Iterator[None]:
    """Skip SQLite's disk flush. Commits then survive a process crash, but not a power cut."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            cursor.execute("PRAGMA synchronous = FULL")


def is_outage(error: BaseException) -> bool:
    """Return whether the database failed, not the query, so that a retry may succeed."""
    if not isinstance(error, Error):
        return False
    match cause := error.__cause__:
        case sqlite3.OperationalError():
            if getattr(cause, "sqlite_errorcode", 0) & _PRIMARY_CODE in _OUTAGE_CODES:
                return True
            # A full disk ends SQLite's whole transaction, so going back to a savepoint fails too.
            return cause.__context__ is not None and is_outage(cause.__context__)
    # Looked up, not imported: psycopg is large, and a process on SQLite has no use for it.
    psycopg = sys.modules.get("psycopg")
    if psycopg and isinstance(cause, psycopg.OperationalError):
        return cause.sqlstate is None or cause.sqlstate.startswith(_OUTAGE_STATES)
    return False


@contextmanager
def detect_outage() -> Iterator[None]:
    """Convert a database outage into `Outage`, and release the broken connection."""
    try:
        yield
    except Error as error:
        if not is_outage(error):
            raise
        release_connection()
        raise Outage from error


def retry_through_outage(action: Callable[[], Result], timeout: timedelta) -> Result:
    """Retry the action after each outage, until it completes or the timeout passes."""
    deadline = time.monotonic() + timeout.total_seconds()
    while True:
        time.sleep(limits.SAVE_RETRY_PAUSE)
        try:
            with detect_outage():
                return action()
        except Outage:
            if time.monotonic() > deadline:
                raise
